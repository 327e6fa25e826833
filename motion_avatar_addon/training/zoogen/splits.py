"""Which groups of artists' clips are kept from training. It is decided before any clip is multiplied."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...core.vocabulary import BODY_PLAN_OF
from .labels import TRAVELLING, kin_of
from .sources import Source

HELD_OUT = {"test": 0.14, "val": 0.06}  # of a body plan's groups
FEWEST_GROUPS = 5  # a body plan with fewer has none to spare


def split_groups(sources: Sequence[Source], seed: int, synthesised: bool) -> dict[str, str]:
    """Each group's split.

    A group is spared if training keeps other artists' clips of its action for the same kin. A body plan with no
    such group still gives one to the test, if it is no gait and the synthesiser is there to teach its action.
    """
    members: dict[str, list[Source]] = defaultdict(list)
    for source in sources:
        members[source.group].append(source)
    lessons = {group: {(kin_of(s.species), s.deed.action) for s in own} for group, own in members.items()}
    splits = dict.fromkeys(members, "train")

    def spare(group: str) -> bool:
        others = [other for other in members if other != group and splits[other] == "train"]
        rivals = [len(members[other]) for other in others if lessons[other] & lessons[group]]
        taught = lessons[group] <= set().union(*(lessons[other] for other in others))
        return taught and not (is_gait(group) and len(members[group]) >= max(rivals))

    def is_gait(group: str) -> bool:
        return members[group][0].deed.action in TRAVELLING

    random = np.random.default_rng(seed)
    for body_plan in sorted({BODY_PLAN_OF[source.species] for source in sources}):
        groups = sorted(group for group, own in members.items() if BODY_PLAN_OF[own[0].species] == body_plan)
        groups = [groups[place] for place in random.permutation(len(groups))]
        if len(groups) < FEWEST_GROUPS:
            continue
        for split, share in HELD_OUT.items():
            held = 0
            for group in groups:
                if held < round(share * len(groups)) and splits[group] == "train" and spare(group):
                    splits[group], held = split, held + 1
            minor = [group for group in groups if not is_gait(group)]
            if split == "test" and not held and synthesised and minor:
                splits[minor[0]] = split
    return splits
