"""The `cap` probe: finds keys for the target and for its references, and turns the distances into evidence."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

import scanner
from scanner import Evidence, InputError, ProbeContext, Replicas
from scanner.toolkit.hardware import Hardware

from .calibration import calibrate
from .goal import Goal, Reply, log_distance, squared
from .options import FIRST_QUERIES, CapOptions
from .search import Search

STRONGEST_FIRST = ("true_key", "calibrated", "refined", "generated")


def probe(context: ProbeContext, options: CapOptions) -> Iterator[Evidence]:
    """The first variant carries the replicas."""
    records, target = context.records, context.target
    spec, settings = scanner.plugins().configured(scanner.DistanceSpec, options.distance)
    goal = Goal(records, spec.load()(records, settings), Hardware.find(options.device).device)
    search, replies = Search(context, options, goal), {}
    if (keys := records.keys if options.true_keys else None) is not None:
        replies["true_key"] = goal.ask(target, keys)
    affordable = search.affordable_queries()
    if affordable >= FIRST_QUERIES:
        replies |= search.on_target(affordable)
    elif replies:
        context.note("The budget of queries left no room for generated keys, so cap tried the true keys only.")
    else:
        raise InputError(f"probes.cap: it needs {FIRST_QUERIES} queries for each record and draw. Raise the budget.")
    if all((squared(r.errors) < squared(goal.constant_errors())).float().mean() <= 0.5 for r in replies.values()):
        context.doubt(
            "No key brings the target closer to most records than their plain mean is, so it looks misconfigured. "
            "Check that it takes and gives the data's own units and columns."
        )

    siblings = context.siblings(options.references) if options.references else []
    unseen = [~np.isin(records.fingerprints, sibling.members.fingerprints) for sibling in siblings]

    def calibrated(reply: Reply, ask: Callable[[Any], Reply]) -> torch.Tensor:
        theirs = torch.stack([ask(sibling.model).errors for sibling in siblings])
        return calibrate(reply.errors, theirs, torch.tensor(np.stack(unseen), device=goal.device))

    variants = {name: (reply, -log_distance(reply.errors), False) for name, reply in replies.items()}
    if siblings and "generated" in replies:
        best = replies.get("refined", replies["generated"])
        scores = calibrated(best, lambda model: search.on_reference(model, refine="refined" in replies))
        variants["calibrated"] = best, scores, True
    if siblings and keys is not None:
        scores = calibrated(replies["true_key"], lambda model: goal.ask(model, keys))
        variants["true_key"] = replies["true_key"], scores, True
    for index, name in enumerate(sorted(variants, key=STRONGEST_FIRST.index)):
        reply, scores, is_calibrated = variants[name]
        yield Evidence(
            scores.cpu().numpy(),
            name,
            calibrated=is_calibrated,
            replicas=None if index else _replicas(reply, goal, options),
            facts=search.facts if name == "generated" else {},
        )


def _replicas(reply: Reply, goal: Goal, options: CapOptions) -> Replicas:
    distances = squared(goal.errors(reply.outputs)).sqrt()
    originals, prompts, outputs, distances_ = (
        t.cpu().numpy() for t in (goal.values, reply.keys, reply.outputs, distances)
    )
    return Replicas(originals, prompts, outputs, distances_, options.tolerance, options.false_alarms)
