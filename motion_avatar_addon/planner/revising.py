"""A follow-up's edits, applied to the plan so far."""

import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace

from ..core.errors import MotionAvatarError
from ..core.plan import TRAVELS, Looks, Part, Plan, Step
from ..core.vocabulary import COLOURS, HUMAN_PARTS
from .answer import ALL, CHANGE, ORDINALS, SWAP, THEN, UNSAID, WITHOUT
from .details import amended, read_step
from .form import TRAITS

TEMPOS = (0.25, 4.0)
_FACTORS = {2.0: r"twice|double|half|2x|x2", 1.15: r"bit|little|slightly|touch|tad", 1.6: r"much|way|far|lot"}
_USUAL_FACTOR = 1.3
_HAIRSTYLES = ("long hair", "short hair", "ponytail", "bun", "bald")
_GARMENTS = HUMAN_PARTS[HUMAN_PARTS.index("shirt") :]
_ARTICLE = re.compile(r"(?:(an?)|the|my|this|our|some)\s+", re.IGNORECASE)


@dataclass(frozen=True)
class Change:
    """An Edit with its words read."""

    verb: str
    target: str = UNSAID
    step: Step | None = None  # for CHANGE, only its text counts
    seconds: float | None = None


def revised_steps(
    steps: Sequence[Step], changes: Sequence[Change], prompt: str, usual_seconds: float
) -> tuple[Step, ...]:
    """`usual_seconds` is how long a step that states no length has lasted."""
    now, placed = list(steps), None
    factor = next(
        (f for f, words in _FACTORS.items() if re.search(rf"\b({words})\b", prompt.lower())), _USUAL_FACTOR
    )
    for change in changes:
        verb, new = change.verb, change.step
        if verb == SWAP:
            now.reverse()
        elif new and verb != CHANGE and (verb == THEN or not now):
            placed = len(now) if placed is None else placed + 1
            now.insert(placed, new)
        elif new and verb != CHANGE:
            placed = _place(now, change, new, prompt)
        elif verb in ("drop", "only"):
            now, placed = _thinned(now, change, _targets(now, change, prompt)), None
        else:
            for index in _targets(now, change, prompt):
                now[index] = _adjusted(now[index], change, factor, usual_seconds)
            if change.seconds and not new and change.target in (UNSAID, ALL):
                now = [replace(step, seconds=change.seconds / len(now)) for step in now]
    return tuple(now)


def _place(steps: list[Step], change: Change, new: Step, prompt: str) -> int:
    """Put the new step among `steps`, and say where."""
    if change.verb == "instead" and change.target == ALL:
        # With a walk in the plan, "walk backwards" is about that walk.
        same = [index for index, step in enumerate(steps) if step.action == new.action]
        where = slice(same[0], same[0] + 1) if same and new.action != "gesture" else slice(0, None)
        steps[where] = [new]
        return where.start
    found = _targets(steps, change, prompt)
    at = found[0] if change.verb == "before" else found[-1]
    old = steps[at]
    if change.verb == "while" or (change.verb == "instead" and _means_the_lesser(change, old)):
        steps[at] = replace(old, during=replace(new, during=None))
    elif change.verb == "instead":
        if old.action in TRAVELS and new.action in TRAVELS and not new.direction:
            way = {"start": "back to the start"}.get(old.direction or "", old.direction)
            new = amended(new, way) if way else new
        steps[at] = replace(new, seconds=new.seconds or old.seconds, during=new.during or old.during)
    else:
        at += change.verb == "after"
        steps.insert(at, new)
    return at


def _means_the_lesser(change: Change, step: Step) -> bool:
    return step.during is not None and step.during.action == change.target != step.action


def _thinned(steps: list[Step], change: Change, found: Sequence[int]) -> list[Step]:
    """Of two things done at once, only the one that is named is dropped."""
    kept = []
    for index, step in enumerate(steps):
        both = [replace(step, during=None), step.during] if step.during and index in found else []
        if any(part.action == change.target for part in both):
            kept += [part for part in both if (part.action == change.target) == (change.verb == "only")][:1]
        elif (index in found) == (change.verb == "only"):
            kept.append(step)
    return kept


def _adjusted(step: Step, change: Change, factor: float, usual_seconds: float) -> Step:
    if change.step and step.during and _means_the_lesser(change, step):
        return replace(step, during=amended(step.during, change.step.text))
    if change.step:
        return replace(amended(step, change.step.text), seconds=change.seconds or step.seconds)
    if change.seconds:
        return replace(step, seconds=change.seconds)
    factor = factor if change.verb in ("faster", "longer") else 1 / factor
    if change.verb in ("faster", "slower"):
        return replace(step, tempo=round(min(max(step.tempo * factor, TEMPOS[0]), TEMPOS[1]), 2))
    return replace(step, seconds=max(round((step.seconds or usual_seconds) * factor, 1), 0.5))


def _targets(steps: Sequence[Step], change: Change, prompt: str) -> list[int]:
    everything = list(range(len(steps)))
    if not steps:
        raise MotionAvatarError("There are no steps to change yet: say what the character does.")
    if change.target == ALL:
        return everything
    if change.target == UNSAID:
        return _implied(steps, change)
    if change.target in ORDINALS:
        if ORDINALS[change.target] >= len(steps):
            raise MotionAvatarError(f"There is no {change.target} step to change.")
        return [everything[ORDINALS[change.target]]]
    parts = [[step, *filter(None, [step.during])] for step in steps]
    by_action = [at for at in everything if any(part.action == change.target for part in parts[at])]
    said = _stems(prompt) - _stems(change.step.text if change.step else "")
    by_verb = [at for at in everything if any(said & _stems(part.text.split()[0]) for part in parts[at])]
    if found := [at for at in by_action if at in by_verb] or by_action or by_verb:
        return found
    listed = ", ".join(f'"{step.text}"' for step in steps)
    raise MotionAvatarError(f'There is no "{change.target}" step to change: the steps are {listed}.')


def _implied(steps: Sequence[Step], change: Change) -> list[int]:
    """The steps that a follow-up means when it names none."""
    everything = list(range(len(steps)))
    travels = [at for at in everything if steps[at].action in TRAVELS]
    others = [at for at in everything if at not in travels]
    new = change.step
    if new is None:
        return everything[-1:] if change.verb in ("drop", "only") else everything
    if change.verb == CHANGE:
        said = read_step("walk", new.text)
        if said.manner and not (said.side or said.direction):
            return everything
        turns = [at for at in everything if steps[at].action in ("turn", "spin")]
        fitting = turns if said.angle else travels if said.direction or said.count else others
    elif change.verb == "instead":
        same = [at for at in everything if steps[at].action == new.action]
        fitting = same or (travels if new.action in TRAVELS else others)
    elif change.verb == "while":
        fitting = others if new.action in TRAVELS else travels
    else:
        return everything
    return (fitting or everything)[-1:]


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())}


def revised_character(plan: Plan, subject: str, species: str, said: Looks) -> Plan:
    """A new subject keeps the colours and the clothes, unless a person becomes an animal or the other way."""
    looks, warnings = plan.looks, []
    if subject:
        alike = (species == "human") == (plan.species == "human")
        looks = Looks(colour=looks.colour, parts=looks.parts) if alike else Looks()
    parts = list(looks.parts)
    if said.colour and species == "human":  # a person's colour is that of their clothes
        parts = [Part(part.name) if part.name in _GARMENTS else part for part in parts]
    for new in said.parts:
        rivals = _HAIRSTYLES if new.name in _HAIRSTYLES and new.colour != WITHOUT else (new.name,)
        old = [part for part in parts if part.name in rivals]
        parts = [part for part in parts if part not in old]
        if new.colour != WITHOUT:
            parts.append(Part(new.name, new.colour or (old[0].colour if old else None)))
        elif not old:
            warnings.append(
                f'"{new.name}" was never asked for, so it cannot be taken away: try another seed.'
            )
    stated = {name: value for name, value in asdict(said).items() if value and name != "parts"}
    looks = replace(looks, **stated, parts=tuple(parts))
    subject = subject or _reworded(plan, looks)
    return replace(plan, species=species, subject=subject, looks=looks, warnings=tuple(warnings))


def _reworded(plan: Plan, looks: Looks) -> str:
    """The subject is what a picture is drawn from, so "a black horse" has to become "a white horse"."""
    changed = [name for name in (*TRAITS, "colour") if getattr(looks, name) != getattr(plan.looks, name)]
    if not changed:
        return plan.subject
    subject = plan.subject or f"a {plan.species.replace('human', 'person')}"
    article = _ARTICLE.match(subject)
    noun = subject[article.end() :] if article else subject
    for name in changed:
        outdated = "|".join(TRAITS.get(name) or (*COLOURS, "gray", "golden"))
        if name != "colour" or plan.looks.colour or noun.lower().endswith(plan.species):  # not "a red panda"
            noun = re.sub(rf"\b({outdated})\s+", "", noun, flags=re.IGNORECASE)
        if name != "colour" or plan.species != "human":
            noun = f"{getattr(looks, name)} {noun}"
    if article and article[1]:
        return f"{'an' if noun[0] in 'aeiouAEIOU' else 'a'} {noun}"
    return f"{article[0] if article else ''}{noun}"
