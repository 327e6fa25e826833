"""Which groups of artists' clips are kept from training. It is decided before any clip is multiplied."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...core.plan import TRAVELS
from ...core.vocabulary import BODY_PLAN_OF
from .captions import is_plain
from .labels import kin_of
from .sources import Source

HELD_OUT = {"test": 0.14, "val": 0.06}  # of a body plan's groups
FEWEST_GROUPS = 5  # a body plan with fewer has none to spare


def split_groups(sources: Sequence[Source], seed: int) -> dict[str, str]:
    """Each group's split.

    A group is spared if training keeps another of its action for the same kin; of a gait, two, one larger.
    A body plan with no such group still gives one to the test, since the synthesiser teaches every action,
    but never the last of a gait, and the one that moves the fewest joints.
    """
    members: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        members[source.group].append(source)
    lessons = {
        group: {(kin_of(source.species), source.deed.action, source.deed.manner) for source in own}
        for group, own in members.items()
    }
    action_of = {group: own[0].deed.action for group, own in members.items()}
    plan_of = {group: BODY_PLAN_OF[own[0].species] for group, own in members.items()}
    splits = dict.fromkeys(members, "train")

    def teachers(group: str) -> int:
        """How many other groups in training teach the rarest of its lessons."""
        others = [other for other in members if other != group and splits[other] == "train"]
        return min(sum(lesson in lessons[other] for other in others) for lesson in lessons[group])

    def spare(group: str) -> bool:
        if action_of[group] not in TRAVELS:
            return teachers(group) >= 1
        rivals = [len(members[other]) for other in members if lessons[other] & lessons[group]]
        return teachers(group) >= 2 and len(members[group]) < max(rivals)

    random = np.random.default_rng(seed)
    for body_plan in sorted(set(plan_of.values())):
        groups = random.permutation(
            sorted(group for group in members if plan_of[group] == body_plan)
        ).tolist()
        if len(groups) < FEWEST_GROUPS:
            continue
        for split, share in HELD_OUT.items():
            held: set[str] = set()
            for group in groups:
                wanted = len(held) < round(share * len(groups)) and action_of[group] not in held
                if wanted and splits[group] == "train" and spare(group):
                    splits[group] = split
                    held.add(action_of[group])
            if split == "test" and not held:
                plain = [group for group in groups if all(is_plain(source.deed) for source in members[group])]
                if able := [group for group in plain if action_of[group] not in TRAVELS or teachers(group)]:
                    splits[min(able, key=lambda group: _richness(members[group]))] = split
    return splits


def _richness(sources: Sequence[Source]) -> int:
    return sum(int((np.ptp(source.features, axis=0) > 0.05).sum()) for source in sources)
