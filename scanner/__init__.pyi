# The public API. `__init__.py` reads this list, and imports each name at its first use.

from . import testing as testing, wording as wording
from .api import check as check, release as release, rescore as rescore, scan as scan, train as train
from .arrays import (
    Array as Array,
    Arrays as Arrays,
    BoolArray as BoolArray,
    FloatArray as FloatArray,
    IntArray as IntArray,
)
from .cache import cache_folder as cache_folder
from .capabilities import (
    Baseline as Baseline,
    Differentiable as Differentiable,
    Documented as Documented,
    Endpoint as Endpoint,
    Generates as Generates,
    Imitable as Imitable,
    Initialisable as Initialisable,
    Loss as Loss,
    PartlySaved as PartlySaved,
    Pictured as Pictured,
    Portable as Portable,
    Predicts as Predicts,
    RecordGradients as RecordGradients,
    Referenced as Referenced,
    Released as Released,
    Remote as Remote,
    Saved as Saved,
    StandsIn as StandsIn,
    Timed as Timed,
    Trainable as Trainable,
)
from .columns import Column as Column, in_order as in_order
from .commands import (
    overwrite_option as overwrite_option,
    set_option as set_option,
    show_report as show_report,
    trust_code_option as trust_code_option,
)
from .contexts import (
    Answers as Answers,
    CheckContext as CheckContext,
    Difference as Difference,
    Evidence as Evidence,
    Losses as Losses,
    ProbeContext as ProbeContext,
    RecordScores as RecordScores,
    References as References,
    Replicas as Replicas,
    Scores as Scores,
    Sibling as Sibling,
    TargetContext as TargetContext,
    TrainingJob as TrainingJob,
    Truth as Truth,
)
from .defenses import (
    ChangesRecords as ChangesRecords,
    ChangesRelease as ChangesRelease,
    ChangesTraining as ChangesTraining,
    Tunable as Tunable,
)
from .errors import (
    ExitCode as ExitCode,
    InputError as InputError,
    NotApplicableError as NotApplicableError,
    abridge as abridge,
    suggest as suggest,
)
from .files import (
    empty_folder as empty_folder,
    replacing as replacing,
    save_model as save_model,
    staging as staging,
    unused_folder as unused_folder,
)
from .hashing import derive_seed as derive_seed, digest as digest, file_digest as file_digest
from .hooks import hookimpl as hookimpl
from .labels import encode_labels as encode_labels
from .options import (
    ExistingFile as ExistingFile,
    Fraction as Fraction,
    Options as Options,
    RecipePath as RecipePath,
    merge as merge,
    option_rows as option_rows,
)
from .recipe import Recipe as Recipe, public_url as public_url, read_recipe as read_recipe
from .records import LazyRow as LazyRow, Records as Records, Series as Series, fingerprint as fingerprint
from .registry import plugins as plugins
from .report import (
    Check as Check,
    Estimate as Estimate,
    Exposure as Exposure,
    Finding as Finding,
    Level as Level,
    Limit as Limit,
    Point as Point,
    Report as Report,
    Result as Result,
    Tradeoff as Tradeoff,
    Verdict as Verdict,
)
from .significance import permutation_p_value as permutation_p_value, ranking_p_value as ranking_p_value
from .specs import (
    KINDS as KINDS,
    CheckSpec as CheckSpec,
    CommandSpec as CommandSpec,
    DefenseSpec as DefenseSpec,
    DemoSpec as DemoSpec,
    DistanceSpec as DistanceSpec,
    ExecutorSpec as ExecutorSpec,
    Fleet as Fleet,
    ProbeSpec as ProbeSpec,
    ReaderSpec as ReaderSpec,
    RecipeSpec as RecipeSpec,
    ReporterSpec as ReporterSpec,
    ScorerSpec as ScorerSpec,
    Spec as Spec,
    SplitSpec as SplitSpec,
    TargetSpec as TargetSpec,
)
from .studies import (
    Design as Design,
    DesignContext as DesignContext,
    Draw as Draw,
    Guesses as Guesses,
    Models as Models,
    Signal as Signal,
    StudyContext as StudyContext,
)
from .work import Placement as Placement, Work as Work
