from .defenses import check_defense as check_defense
from .options import ToyOptions as ToyOptions
from .probes import check_probe as check_probe
from .readers import check_reader as check_reader
from .rules import ConformanceError as ConformanceError
from .samples import toy_records as toy_records, toy_values as toy_values
from .scorers import check_scorer as check_scorer
from .targets import check_target as check_target
from .toys import ToyClassifier as ToyClassifier, ToyGenerator as ToyGenerator, fitted as fitted
