"""The shape of report.json."""

import builtins
import enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, InstanceOf

from .contexts import RecordScores
from .errors import ExitCode, InputError, refuse_newer
from .registry import plugins
from .specs import ReporterSpec

if TYPE_CHECKING:
    import pandas as pd

FORMAT = 1


class Verdict(enum.StrEnum):
    LEAK = "leak"
    NO_LEAK_FOUND = "no_leak_found"
    INCONCLUSIVE = "inconclusive"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Estimate(Part):
    """A rate with its 95% interval, or the reason that the sample cannot measure it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    note: str = ""


class Finding(Part):
    probe: str
    variant: str
    attacker: str = "naive"
    group: str
    """The group that was compared with the non-members, or "held-out siblings"."""
    p_value: float
    """Corrected for every statistic and finding that was tried on that group."""
    seconds: float
    metrics: dict[str, Estimate]
    plots: dict[str, dict[str, list[float]]]
    facts: dict[str, float] = {}
    remarks: list[str] = []
    property: str | None = None
    """For a finding about a training set as a whole: its key in the recipe. The rest are for those alone."""
    values: list[int | float] = []
    confusion: list[list[int]] = []
    """Held-out siblings, by their true value (rows) and by the attack's guess (columns)."""
    estimate: int | float | None = None
    """The scanned file's value, unless there is no file or it is unlike the shadows."""
    confidence: float | None = None

    @builtins.property
    def name(self) -> str:
        name = finding_name(self.probe, self.variant, self.attacker)
        return f"{self.property}: {name}" if self.property else name


class Check(Part):
    name: str
    group: str
    """The group that was compared with the non-members."""
    status: Literal["passed", "failed", "not_applicable", "error"]
    detail: str
    p_value: float | None = None
    metrics: dict[str, Estimate] = {}
    plots: dict[str, dict[str, list[float]]] = {}


class Skipped(Part):
    probe: str
    reason: str


GateStatus = Literal["passed", "failed", "undecided"]


class Limit(Part):
    key: str
    limit: float
    status: GateStatus
    detail: str
    estimate: Estimate = Estimate()
    """Of the finding that does worst."""


class GateResult(Part):
    status: GateStatus
    limits: list[Limit]


class Input(Part):
    records: int
    sha256: str
    """Of the decoded records, so the same for any file format that holds them."""


class Listed(Part):
    row: int
    score: float
    p_value: float | None


class Shortlist(Part):
    """Single records of the tested group: those flagged by a test, or leads, which prove nothing."""

    kind: Literal["flagged", "leads"]
    finding: str
    count: int
    explanation: str
    records: list[Listed]
    """The first few. records.csv has them all."""


class Exposure(Part):
    """One class, or one value of an attribute, scored on its own."""

    attribute: str
    value: str
    records: int
    """Of the tested group."""
    finding: str
    metrics: dict[str, Estimate]


class Result(Part):
    settings: dict[str, Any] = {}
    verdict: Verdict
    summary: str
    p_value: float | None
    reasons: list[str]
    advice: list[str]
    group: str
    """The group that the verdict is about."""
    checks: list[Check]
    skipped: list[Skipped]
    errors: list[str]
    notes: list[str]
    utility: Estimate | None
    target_metrics: dict[str, Estimate]
    gate: GateResult | None
    findings: list[Finding]
    sizes: dict[str, int] = {}
    """The records in each group, as they were tested."""
    utility_measure: str = "accuracy"
    shortlist: Shortlist | None = None
    exposure: list[Exposure] = []
    trustworthy: bool = True
    """False where more records would not settle the verdict, as when a check failed."""
    defense: dict[str, Any] | None = None
    """Its kind and all of its options."""
    undefended_utility: Estimate | None = None
    utility_of_constant: float | None = None
    """What the best answer that ignores the input scores."""
    records: InstanceOf[RecordScores] | None = Field(None, exclude=True, repr=False)

    def best(self, metric: str = "auc") -> Finding | None:
        """The finding on the tested group that is highest on `metric`."""
        return best([finding for finding in self.findings if finding.group == self.group], metric)

    def to_frame(self) -> pd.DataFrame:
        """A row for each audited record: the tested group first, and the most exposed at the top.

        The index is each record's place in the arrays of `records`.
        """
        import numpy as np
        import pandas as pd

        if (records := self.records) is None:
            raise InputError("this result has no scores: no probe ran, or it was read from report.json. Use rescore.")
        groups = pd.Categorical.from_codes(records.groups, pd.Index(records.GROUPS))
        frame = pd.DataFrame({"group": groups, "row": records.rows, "score": records.scores})
        if not np.isnan(records.p_values).all():
            frame = frame.assign(p_value=records.p_values, flagged=records.flagged)
        if records.replicas:
            frame["distance"] = records.replicas.distances.astype(float).round(7)
        places = np.unique(-records.scores, return_inverse=True)[1] + len(frame) * (groups != self.group)
        return frame.iloc[np.argsort(places * (records.rows.max() + 1) + records.rows)]  # Far quicker than `lexsort`.


class Point(Part):
    """One combination of a sweep, over its repeats."""

    settings: dict[str, Any]
    verdicts: dict[Verdict, int]
    findings: dict[str, dict[str, Estimate]]
    """For each finding, the mean of each metric and fact. Over several repeats, the interval is that mean's."""
    checks: dict[str, dict[str, Estimate]]
    target: dict[str, Estimate] = {}
    """Likewise, of the target's metrics."""


class Level(Part):
    """One strength that `scanner defend` tried. Each figure is its worst over the attacks and the draws."""

    strength: float | None
    """None for the undefended target, and for a defence that has no strength."""
    defended: bool = True
    draws: int
    metrics: dict[str, Estimate]
    """By the gate's metrics: "utility", "auc", "tpr_at_1pct_fpr" and "property_accuracy"."""
    status: GateStatus
    margin: float
    """Between the tightest limit and the end of its interval, in half-widths of that interval."""


class Tradeoff(Part):
    """What `scanner defend` searched, and how it ended."""

    defense: str
    option: str | None
    limits: dict[str, float]
    levels: list[Level]
    chosen: float | None
    status: GateStatus
    summary: str
    advice: list[str]


def _readable(version: int) -> int:
    refuse_newer("the report", version, FORMAT)
    return version


class Report(Part):
    format: Annotated[int, AfterValidator(_readable)] = FORMAT
    verdict: Verdict
    summary: str
    exit_code: ExitCode
    results: list[Result]
    target: dict[str, str]
    inputs: dict[str, Input]
    recipe: dict[str, Any]
    seed: int
    alpha: float
    versions: dict[str, str]
    created: str
    points: list[Point] = []
    """Only in a sweep."""
    correlations: dict[str, Estimate] = {}
    """In a sweep: for each finding, Pearson's r of its accuracy with the overfitting gap, over the scans."""
    tradeoff: Tradeoff | None = None
    observations: list[Any] = Field([], exclude=True, repr=False)
    """What it was scored from, for `save`."""
    folder: Path | None = Field(None, exclude=True)
    """Where this report was written, if it was."""

    def to_frame(self) -> pd.DataFrame:
        """Each audited record's group, row and score, most exposed first. It reveals membership."""
        if len(self.results) > 1:
            raise InputError("a sweep has many results. Choose one, as in report.results[0].to_frame().")
        return self.results[0].to_frame().reset_index(drop=True)

    def save(self, folder: str | Path, *, overwrite: bool = False) -> Report:
        """Write the run, as `out` would have."""
        from ..store import write_run

        if not self.observations:
            raise InputError("this report was read from report.json, and has no evidence to save. Use rescore.")
        return write_run(self, self.observations, Path(folder), overwrite=overwrite)

    def __repr__(self) -> str:
        return f"<Report {self.verdict}: {self.summary}>"

    def __str__(self) -> str:
        from ..terminal import describe_report

        return describe_report(self)

    def _repr_html_(self) -> str | None:
        """In a frame, so that the page's styles stay out of the notebook's."""
        import html

        spec = next((spec for spec in plugins().all(ReporterSpec) if spec.filename.endswith(".html")), None)
        frame = '<iframe sandbox srcdoc="{}" style="width:100%;height:48rem;border:0"></iframe>'
        return frame.format(html.escape(spec.load()(self))) if spec else None


def finding_name(probe: str, variant: str, attacker: str) -> str:
    details = [word for word in (variant, attacker) if word not in ("default", "naive")]
    return f"{probe} ({', '.join(details)})" if details else probe


def best(findings: list[Finding], metric: str) -> Finding | None:
    return max(findings, key=lambda finding: finding.metrics.get(metric, Estimate()).value or 0, default=None)
