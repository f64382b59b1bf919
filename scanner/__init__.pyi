# The public API. `__init__.py` reads this list, and imports each name at its first use.

from . import testing as testing, wording as wording
from .api import check as check, release as release, rescore as rescore, scan as scan, train as train
from .commands.scanning import (
    overwrite_option as overwrite_option,
    set_option as set_option,
    show_report as show_report,
    trust_code_option as trust_code_option,
)
from .contract.arrays import (
    Array as Array,
    Arrays as Arrays,
    BoolArray as BoolArray,
    FloatArray as FloatArray,
    IntArray as IntArray,
)
from .contract.capabilities import (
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
from .contract.columns import Column as Column, in_order as in_order
from .contract.contexts import (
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
from .contract.defenses import (
    ChangesRecords as ChangesRecords,
    ChangesRelease as ChangesRelease,
    ChangesTraining as ChangesTraining,
    Tunable as Tunable,
)
from .contract.errors import (
    ExitCode as ExitCode,
    InputError as InputError,
    NotApplicableError as NotApplicableError,
    abridge as abridge,
    refuse_newer as refuse_newer,
    suggest as suggest,
)
from .contract.files import (
    empty_folder as empty_folder,
    load_arrays as load_arrays,
    replacing as replacing,
    save_arrays as save_arrays,
    save_model as save_model,
    staging as staging,
    unused_folder as unused_folder,
)
from .contract.hashing import derive_seed as derive_seed, digest as digest, file_digest as file_digest
from .contract.hooks import hookimpl as hookimpl
from .contract.labels import encode_labels as encode_labels
from .contract.options import (
    ExistingFile as ExistingFile,
    Fraction as Fraction,
    Options as Options,
    RecipePath as RecipePath,
    merge as merge,
    option_rows as option_rows,
)
from .contract.records import LazyRow as LazyRow, Records as Records, Series as Series, fingerprint as fingerprint
from .contract.registry import plugins as plugins
from .contract.report import (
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
from .contract.significance import permutation_p_value as permutation_p_value, ranking_p_value as ranking_p_value
from .contract.specs import (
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
from .contract.studies import (
    Design as Design,
    DesignContext as DesignContext,
    Draw as Draw,
    Guesses as Guesses,
    Models as Models,
    Signal as Signal,
    StudyContext as StudyContext,
)
from .contract.work import Placement as Placement, Work as Work
from .inputs.recipe import Recipe as Recipe, public_url as public_url, read_recipe as read_recipe
from .training.cache import cache_folder as cache_folder
