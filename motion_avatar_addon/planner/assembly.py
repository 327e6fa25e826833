"""From the model's answer to a Plan, with a warning for whatever the answer leaves out."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import groupby

from ..core.plan import Looks, Part, Plan, Step
from ..core.vocabulary import ANIMAL_PARTS
from .answer import ALL, CHANGE, SWAP, THEN, WITHOUT, Answer, Edit, StepSpans
from .details import read_step, unmeasured
from .lexicon import is_winged
from .moves import WEAPONS, is_participle, named_move
from .revising import Change, revised_character, revised_steps
from .wording import MARKS, NUMBER, SMALL_WORDS, Duration, Wording

USUAL_SECONDS = 4.0

_NOT_MADE = "was left out: only one character is made, without props or scenery."
_NOT_A_STEP = "was not read as a step."
_LEADS_INTO_A_STEP = ("then", "and", "next", "finally", ".")
_LINKING = re.compile(
    r"and|n|then|next|first|finally|last(ly)?|later|after(wards?)?|before|followed|that|which|but|so|once|as"
    r"|immediately|suddenly|now|just|also|in(to)?|to|at|by|of|with|an?|the|all|end|s?he|it|they|you|is|please|\d"
    r"|whil(e|st)|same|time|simultaneously|when|has|finished|finishes|done|soon|only|moment"
)
_VERBLESS = re.compile(  # "then one back" goes on with the step before it
    rf"(?:(?:{NUMBER}(?: more)?|left|right|back(?:wards?)?|forwards?|to|with|on|the|his|her|its"
    r"|their|hand|foot|leg|arm)(?: |$))+"
)
_PRONOUNS = ("he", "she", "it", "they", "you")


def make_plan(wording: Wording, answer: Answer) -> Plan:
    """A first prompt's plan."""
    answer = answer if answer.edits else _with_participle(wording, answer)
    steps, warnings = _read_steps(wording, answer, _passed_over(wording, answer))
    spans = [edit.step for edit in answer.edits if edit.step]
    seconds, untimed = _lengths(wording, spans)
    timed = tuple(
        replace(steps[spans[at]], seconds=seconds.get(at)) for at in _in_order(wording, answer, spans)
    )
    warnings += map(_unfitting, untimed)
    subject = wording.quote(set(answer.subject).difference(*(step.own for step in spans)))
    return Plan(answer.species, subject, _looks(subject, answer), timed, tuple(warnings), bool(wording.loop))


def continued(plan: Plan, more: Plan) -> Plan:
    """With a later passage of the same prompt. The first character that is named stays."""
    if plan.subject and more.subject and more.species != plan.species:
        more = Plan(steps=more.steps, warnings=(f'"{more.subject}" {_NOT_MADE}', *more.warnings))
    named, other = (more, plan) if more.subject and not plan.subject else (plan, more)
    traits = {name: value for name, value in vars(named.looks).items() if value and name != "parts"}
    parts = {part.name: part for part in (*other.looks.parts, *named.looks.parts)}
    looks = replace(other.looks, **traits, parts=tuple(parts.values()))
    return replace(named, looks=looks, steps=plan.steps + more.steps, warnings=plan.warnings + more.warnings)


def _with_participle(wording: Wording, answer: Answer) -> Answer:
    """For an answer without steps: "a sleeping dragon" sleeps."""
    for at in answer.subject:
        word = wording.words[at].text
        if is_participle(word) and (move := named_move(word)):
            return replace(answer, edits=(Edit(THEN, step=StepSpans(move.action, range(at, at + 1))),))
    return answer


def revise_plan(
    previous: Plan, wording: Wording, answer: Answer, usual_seconds: float = USUAL_SECONDS
) -> Plan:
    """The plan after a follow-up. Its warnings are the follow-up's own."""
    steps, warnings = _read_steps(wording, answer, [])
    spans = [edit.step for edit in answer.edits if edit.step]
    seconds, untimed = _lengths(wording, spans)
    changes = []
    for edit in answer.edits:
        own = seconds.get(spans.index(edit.step)) if edit.step else None
        if edit.verb in ("longer", "shorter") and untimed:
            own = untimed.pop(0).seconds
        changes.append(
            Change(edit.verb, edit.target, replace(steps[edit.step], seconds=own) if edit.step else None, own)
        )
    if untimed and previous.steps and all(edit.verb not in (THEN, SWAP, CHANGE) for edit in answer.edits):
        changes.append(Change("longer", ALL, seconds=untimed.pop(0).seconds))
    afresh = answer.subject and any((edit.verb, edit.target) == ("instead", ALL) for edit in answer.edits)
    before = Plan() if afresh else previous
    subject = wording.quote(answer.subject)
    plan = revised_character(before, subject, answer.species, _looks(subject, answer))
    return replace(
        plan,
        steps=revised_steps(before.steps, changes, wording.source, usual_seconds),
        warnings=(*plan.warnings, *warnings, *map(_unfitting, untimed)),
        loop=plan.loop if wording.loop is None else wording.loop,
    )


def _looks(subject: str, answer: Answer) -> Looks:
    """Wings decide the body plan, so those that go without saying are added."""
    looks = answer.looks
    if answer.species != "human" and is_winged(subject) and all(part.name != "wings" for part in looks.parts):
        return replace(looks, parts=(*looks.parts, Part("wings")))
    return looks


def _read_steps(
    wording: Wording, answer: Answer, passed_over: Sequence[Sequence[int]]
) -> tuple[dict[StepSpans, Step], list[str]]:
    words, warnings = _share_words(wording, answer, passed_over)
    if answer.species == "human":
        parts = [part.name for part in answer.looks.parts if part.colour != WITHOUT]
        warnings += [
            f'"{name}" was left out: that part is made for animals only.'
            for name in parts
            if name in ANIMAL_PARTS
        ]
    after_while = {spans.during for spans in words} | {e.step for e in answer.edits if e.verb == "while"}
    steps: dict[StepSpans, Step] = {}
    for spans in reversed(words):  # so that what is done during a step is read before it
        action, text = spans.action, wording.quote(words[spans])
        before = [other for other in words if other.action and other.own.start < spans.own.start]
        if action and before and _VERBLESS.fullmatch(wording.quote(spans.own).lower()):
            last = max(before, key=lambda other: other.own.start)
            action = last.action
            text = text if spans.joined else f"{wording.quote((last.joined or last.own)[:1])} {text}"
        if action and (move := named_move(text)):
            action, text = move.action, text if spans in after_while else move.text
        steps[spans] = read_step(action, text, during=steps[spans.during] if spans.during else None)
    return steps, warnings + [warning for spans in words for warning in unmeasured(steps[spans])]


def _share_words(
    wording: Wording, answer: Answer, passed_over: Sequence[Sequence[int]]
) -> tuple[dict[StepSpans, list[int]], list[str]]:
    """The positions of each step's words, and a warning for each run of words that no step takes."""
    words = {spans: [*spans.own, *spans.joined] for spans in _parts(answer)}
    warnings = []
    unread = [(span, _NOT_MADE) for span in answer.left_out if _telling(wording, span)]
    for span, reason in [*unread, *((run, _NOT_A_STEP) for run in passed_over)]:
        earlier = max((own for own in words if words[own][0] < span[0]), key=words.__getitem__, default=None)
        if earlier and _belongs_to(earlier, span, wording):
            words[earlier].extend(span)
        else:
            warnings.append(f'"{wording.quote(span)}" {reason}')
    return words, warnings


def _belongs_to(step: StepSpans, span: Sequence[int], wording: Wording) -> bool:
    """A stray "fast" belongs to the step written before it, and a weapon to the attack."""
    telling = [wording.words[at].text for at in _telling(wording, span)]
    wielded = step.action == "attack" and span[0] == step.own.stop and telling[-1] in WEAPONS
    return wielded or all(text in SMALL_WORDS for text in telling)


def _parts(answer: Answer) -> list[StepSpans]:
    return [part for edit in answer.edits if edit.step for part in (edit.step, edit.step.during) if part]


def _in_order(wording: Wording, answer: Answer, spans: Sequence[StepSpans]) -> list[int]:
    """The model's order, but where it contradicts an "after" or a "before" that opens a step."""
    order = list(range(len(spans)))
    written = sorted(order, key=lambda index: spans[index].own.start)
    for place, index in enumerate(written):
        lead = [
            word.text
            for at, word in enumerate(wording.words[: spans[index].own.start])
            if at not in answer.subject
        ]
        lead = lead[:-1] if lead and lead[-1] in _PRONOUNS else lead
        if not lead or lead[-1] not in ("after", "before"):
            continue
        opens = len(lead) == 1 or not place or lead[-2] in _LEADS_INTO_A_STEP
        if lead[-2:-1] == [","] and place:  # it may belong to either neighbour, and the model knows better
            continue
        if opens and place + 1 == len(written):
            continue
        other = written[place + 1 if opens else place - 1]
        comes_first = lead[-1] == "after"
        if (order.index(index) < order.index(other)) != comes_first:
            order.remove(index)
            order.insert(order.index(other) + (not comes_first), index)
    return order


def _passed_over(wording: Wording, answer: Answer) -> list[list[int]]:
    """Runs of words among the steps that the answer does not account for, and that do more than link them."""
    spans = [span for step in _parts(answer) for span in (step.own, step.joined) if span]
    after_subject = [span for span in spans if span.start >= answer.subject.stop]
    if not after_subject:
        return []
    may_end_in_clothes = answer.looks.parts or answer.looks.colour
    stop = max(span.stop for span in after_subject) if may_end_in_clothes else len(wording.words)
    read = set().union(*spans, *answer.left_out)
    runs = []
    for is_read, run in groupby(range(min(span.start for span in after_subject), stop), read.__contains__):
        positions = list(run)
        texts = [wording.words[at].text for at in positions]
        telling = _telling(
            wording, positions[: -2 if texts[-2:] in (["right", "after"], ["right", "before"]) else None]
        )
        if telling and not is_read:
            runs.append(list(range(telling[0], telling[-1] + 1)))
    return runs


def _telling(wording: Wording, positions: Iterable[int]) -> list[int]:
    """Those of the words that do more than link others."""
    texts = {position: wording.words[position].text for position in positions}
    return [at for at, text in texts.items() if text not in MARKS and not _LINKING.fullmatch(text)]


def _lengths(wording: Wording, spans: Sequence[StepSpans]) -> tuple[dict[int, float], list[Duration]]:
    """The seconds of the steps that state them, and the lengths that belong to none."""
    seconds: dict[int, float] = {}
    untimed = []
    for duration in wording.durations:
        owner = _timed_step(duration, wording, spans)
        if owner is None or owner in seconds or not duration.seconds:
            untimed.append(duration)
        else:
            seconds[owner] = duration.seconds
    return seconds, untimed


def _timed_step(duration: Duration, wording: Wording, spans: Sequence[StepSpans]) -> int | None:
    """The step written before the duration, or the one after it as in "then for 3 seconds he waves"."""
    written = sorted(range(len(spans)), key=lambda index: spans[index].own.start)
    earlier = [index for index in written if spans[index].own.start < duration.position]
    later = written[len(earlier) :]
    if later and (not earlier or wording.words[duration.position - 1].text in _LEADS_INTO_A_STEP):
        return later[0]
    return earlier[-1] if earlier else None


def _unfitting(duration: Duration) -> str:
    return f"The length of {duration.seconds:g} seconds fits no step and was left out."
