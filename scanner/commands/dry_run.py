"""A plan as plain text: what it would cost, and what would leave the machine."""

from collections.abc import Sequence

from ..contract.capabilities import Documented, Remote
from ..inputs.groups import Group
from ..planning.plan import TRIAL_QUERIES, Plan
from ..terminal import section, table
from ..wording import duration
from . import costs


def describe_plan(plans: Sequence[Plan], repeats: int, planning: float) -> str:
    """The first combination of a sweep stands for the others, except in the time and in what is sent.

    `planning` is how many seconds it took to make the plans.
    """
    plan, audit = plans[0], plans[0].audit
    seconds = repeats * (costs.seconds([batch for one in plans for batch in costs.batches(one)]) + planning)
    state = (
        "already trained" if not plan.trains_target else "to be trained" if plan.has_target else "its training alone"
    )
    rows = [("target", f"{plan.kind}, {state}")]
    rows += [("defence", plan.defense.spec.name)] if plan.defense else []
    rows += [(place, f"{found.records:,} records") for place, found in audit.inputs.items()]
    rows.append(("probes", ", ".join(probe.spec.name for probe in plan.probes) or "none"))
    fleets = [batch for batch in costs.batches(plan) if batch.purpose != "target" and not batch.trained]
    rows += [(batch.purpose, f"{batch.count:,}, on {batch.size:,} records each") for batch in fleets]
    if len(plans) * repeats > 1:
        rows.append(("sweep", f"{len(plans) * repeats:,} scans: {len(plans):,} combinations, {repeats:,} times each"))
    rows.append(("time", f"about {duration(seconds)} on this machine, less what is cached"))
    skipped = [f"{skip.probe}: {skip.reason}" for skip in plan.skipped]
    departures = list(dict.fromkeys(line for one in plans for line in _departures(one))) or ["No queries."]
    sections = {"What leaves this machine": departures, "Left out": skipped, "Notes": audit.notes}
    return "\n\n".join(filter(None, ["Plan\n" + table(rows), *map(section, sections, sections.values(), strict=True)]))


def _departures(plan: Plan) -> list[str]:
    if not isinstance(plan.target, Remote):
        return []
    endpoint, audit = plan.target.endpoint, plan.audit
    groups = " and ".join(f"{len(records):,} {group.key.replace('_', '-')}" for group, records in audit.sources.items())
    made = {probe.spec.name: probe.spec.queries(probe.options) * len(audit.records) for probe in plan.probes}
    own = plan.least_queries
    most = min(TRIAL_QUERIES + own + sum(made.values()), endpoint.budget)
    lines = [
        f"Up to {most:,} queries in each scan, to {endpoint.address}. If the model samples there are several times "
        f"as many, and never more than the budget of {endpoint.budget:,}. This dry run sent none."
    ]
    if own:
        cuts = " at every offset, which is nearly every row of them" if plan.tries_offsets else ""
        lines.append(f"{own:,} hold the true inputs of the {groups}{cuts}.")
    lines += [
        f"Up to {min(count, most - own):,} are inputs that {name} derives from the {groups}, and may resemble them."
        for name, count in made.items()
        if count
    ]
    if Group.NON_MEMBERS in audit.sources:
        lines.append("Whoever runs the endpoint can keep the non-members, and train its next model on them.")
    facts = plan.target.facts if isinstance(plan.target, Documented) else {}
    return lines + [f"{name.capitalize()}: {fact}." for name, fact in facts.items() if fact != endpoint.address]
