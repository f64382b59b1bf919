"""Each way in which `defend` can end: its exit code, and what the user is told."""

from pathlib import Path
from typing import NamedTuple

from scanner import ExitCode, Report
from scanner.wording import percent

from .search import Tried

AFTER_RELEASE = [
    "Release the defended file alone. The rest of this folder says which records were in the training data.",
    "Release only one defended copy of a model. Two can be averaged, which takes away much of the noise.",
]
GIVE_WAY = "Train on more records or for fewer epochs, try another defence, or decide which limit can give way."
MORE_RECORDS = "Give more records. Each half needs as many as the gate's limits ask for."


class Outcome(NamedTuple):
    code: ExitCode
    summary: str
    advice: list[str]


CRASHED = Outcome(ExitCode.CRASHED, "No file was written, because a part of the scan failed.", [])


def untried(undefended: Report) -> Outcome:
    code = ExitCode.CRASHED if undefended.exit_code is ExitCode.CRASHED else ExitCode.UNDECIDED
    return Outcome(code, "No defence was tried, because the scan of the undefended target cannot be relied on.", [])


def without_a_choice(best: Tried, name: str, floor: float | None) -> Outcome:
    if best.report.exit_code is ExitCode.CRASHED:
        return CRASHED
    if best.level.status == "failed":  # As in any gate, an estimate on the bad side of its limit is not enough.
        kept = "" if floor is None else f" while the utility stays above {percent(floor)}"
        return Outcome(ExitCode.FAILED, f"No file was written: {name} does not stop the leak{kept}.", [GIVE_WAY])
    if not best.report.results[0].trustworthy:
        summary = f"No file was written: the scans with {name} cannot be relied on, for the reasons in this report."
        return Outcome(ExitCode.UNDECIDED, summary, [])
    if best.level.margin < -1:
        summary = f"No file was written: {name} seems to miss the limits, but half of these records cannot show it."
        return Outcome(ExitCode.UNDECIDED, summary, [GIVE_WAY, MORE_RECORDS])
    summary = f"No file was written: {name} may meet the limits, but half of these records cannot show it."
    return Outcome(ExitCode.UNDECIDED, summary, [MORE_RECORDS])


def after_certifying(code: ExitCode, file: Path | None, defense: str) -> Outcome:
    if file:
        summary = f"{file.name} passes the gate on records that the search did not use, with {defense}."
        return Outcome(code, summary, AFTER_RELEASE)
    if code is ExitCode.CRASHED:
        return CRASHED
    ending = "failed" if code is ExitCode.FAILED else "could not be shown to pass"
    summary = f"No file was written: the search chose {defense}, and that {ending} on the other records."
    advice = "Give more records, or leave more room between the limits. Trying until one draw passes proves nothing."
    return Outcome(code, summary, [advice])
