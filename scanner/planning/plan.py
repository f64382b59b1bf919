"""Work that is known to fit together, and what it costs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from ..contract.capabilities import Loss, Predicts, Trainable
from ..contract.contexts import TargetContext
from ..contract.options import Options
from ..contract.records import Records
from ..contract.report import Skipped
from ..contract.specs import Fleet, ProbeSpec
from ..inputs.groups import Audit, Group
from ..inputs.recipe import Draft, Recipe
from ..training.defending import Defense
from ..training.fleets import Fleets
from ..training.procedure import Executor
from ..training.siblings import Siblings
from .offsets import windows_to_try

TRIAL_QUERIES = 8
"""What a target may spend on finding out whether it samples."""


@dataclass(frozen=True)
class Probe:
    spec: ProbeSpec
    options: Options
    references: int = 0
    fleets: Fleets | None = None
    """For a probe with a design."""

    @property
    def fleet(self) -> Fleet | None:
        return self.spec.references(self.options)

    @property
    def siblings(self) -> int:
        return self.spec.siblings(self.options)

    @property
    def uses_siblings(self) -> bool:
        return bool(self.siblings or self.fleet or self.spec.design)


@dataclass
class Plan:
    draft: Draft
    recipe: Recipe
    audit: Audit
    target: Any
    kind: str
    trust_code: bool
    executor: Executor
    defense: Defense | None
    asks_membership: bool
    """False where every probe is about properties."""
    siblings: Siblings | None = None
    online: Siblings | None = None
    offline: Siblings | None = None
    """The two sources of references. Without a population or a shadow's data, all three are one."""
    probes: list[Probe] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    @property
    def trains_target(self) -> bool:
        return isinstance(self.target, Trainable) and not self.target.trained

    @property
    def has_target(self) -> bool:
        """A study of properties can do with a way to train, and no model."""
        return not self.trains_target or Group.MEMBERS in self.audit.sources

    @property
    def defense_to_apply(self) -> Defense | None:
        """What the scan itself trains has had none applied, whatever the recipe says of its file."""
        return None if self.recipe.defense and self.recipe.defense.applied and not self.trains_target else self.defense

    @property
    def attackers(self) -> tuple[str, ...]:
        return ("naive", "adaptive") if self.defense else ("naive",)

    @property
    def training_size(self) -> int:
        """How many records the target learnt from, as far as the scan knows."""
        count = self.audit.membership.count
        return len(self.audit.training or ()) or count(Group.MEMBERS) or count(Group.SUSPECTS)

    @property
    def target_seconds(self) -> float:
        return float(self.target.training_seconds(self.training_size)) if self.trains_target else 0.0

    @property
    def tries_offsets(self) -> bool:
        """A target that the scan trains saw the members as they are cut now."""
        known = (self.trains_target and Group.SUSPECTS not in self.audit.sources) or not self.asks_membership
        return not known and any(group.series and group.series.offsets > 1 for group in self.audit.sources.values())

    @property
    def least_queries(self) -> int:
        """How many of the records' own inputs go to the target."""
        if not isinstance(self.target, Loss | Predicts):
            return 0
        own = len(self.audit.records) + (windows_to_try(self.audit) if self.tries_offsets else 0)
        return own * self.asks_membership + sum(len(p.fleets.evaluation) for p in self.probes if p.fleets)

    def blank(self, pool: Records | None = None, changes: Mapping[str, Any] | None = None) -> Trainable:
        """An untrained model like the target."""
        context = TargetContext(pool or self.audit.records, self.draft.folder, self.trust_code)
        blank: Trainable = self.target.blank(context, changes or {})
        return blank

    def described(self, records: Records) -> Records:
        """With its attributes, and its label as one of them, where a condition or a defence may ask for those."""
        if not self.defense and not any(probe.spec.design for probe in self.probes):
            return records
        attributes = records.attributes or (self.audit.attributes() if records is self.audit.records else {})
        if records.labels is not None:
            label = str((self.recipe.data.model_extra or {}).get("label") or "label")
            attributes = {label: np.array(records.classes, dtype=object)[records.labels]} | attributes
        return records.but(attributes=attributes)

    def references_for(self, probe: Probe) -> Siblings | None:
        return self.online if probe.fleet and probe.fleet.online else self.offline

    def as_known_to(self, attacker: str, siblings: Siblings) -> Siblings:
        return siblings.defended(self.defense) if self.defense and attacker == "adaptive" else siblings

    def to_train(self, probes: Sequence[Probe]) -> dict[Siblings, int]:
        """How many siblings from each source. Probes share them."""
        counts: dict[Siblings, int] = {}
        for probe in probes:
            for source, count in ((self.siblings, probe.siblings), (self.references_for(probe), probe.references)):
                if source and count:
                    counts[source] = max(count, counts.get(source, 0))
        return counts

    def seconds_for(self, probes: Sequence[Probe]) -> float:
        """Without the defence, so that it has no say in which probes run, or with how many references."""
        return sum(source.seconds(count) for source, count in self.to_train(probes).items())

    def moved(self, audit: Audit) -> Plan:
        """The same plan, for another cut of a series."""
        sources = (self.siblings, self.online, self.offline)
        new = {one: one and one.moved(self.audit.records, audit.records) for one in sources}
        return replace(
            self, audit=audit, siblings=new[self.siblings], online=new[self.online], offline=new[self.offline]
        )
