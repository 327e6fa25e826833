"""Seeded, model-labelled training examples, composed from the phrase tables."""

from random import Random

from ...core.vocabulary import ACTIONS
from ...planner.answer import Example, Line
from .animals import write_markings
from .characters import write_character, write_outfit
from .draft import Draft
from .follow_ups import make_follow_up
from .phrasebook import Tense, inflect
from .steps import draw_verb, verb_phrase, write_sequence, write_step

_FOLLOW_UP_SHARE = 0.3
_TENSES: dict[Tense, int] = {"present": 56, "gerund": 16, "base": 12, "past": 6, "noun": 10}
_STEP_COUNTS = {0: 9, 1: 42, 2: 36, 3: 8, 4: 2, 5: 2, 6: 1}


def make_example(seed: int) -> Example:
    draft = Draft(Random(seed))
    return make_follow_up(draft) if draft.chance(_FOLLOW_UP_SHARE) else make_first_prompt(draft)


def make_first_prompt(draft: Draft) -> Example:
    if draft.chance(0.06):
        return Example(draft.say("$nothing"))
    if draft.chance(0.12):  # or "a cat" would look like "a table"
        prompt = write_character(draft, terse=draft.chance(0.3), plain=True)
        return Example(prompt, draft.subject, draft.species, draft.looks(), left_out=tuple(draft.left_out))
    if draft.chance(0.03):
        return _bare_action(draft)
    draft.typo_rate = 0.25 if draft.chance(0.14) else 0.0
    [tense] = draft.random.choices(list(_TENSES), list(_TENSES.values()))
    [count] = draft.random.choices(list(_STEP_COUNTS), list(_STEP_COUNTS.values()))
    if tense != "noun" and draft.chance(0.36):
        prompt = _drill(draft, tense)
    elif count and draft.chance(0.35 if tense in ("base", "noun") else 0.08):
        prompt = _without_character(draft, tense, count)
    else:
        prompt = _with_character(draft, tense, count)
    if draft.chance(0.04):
        prompt += draft.say(", (please/thanks/lol/looping/seamless loop/for my game/$style/$style)")
    left_out = sorted(draft.left_out, key=prompt.find)
    return Example(prompt, draft.subject, draft.species, draft.looks(), tuple(draft.steps), tuple(left_out))


def _bare_action(draft: Draft) -> Example:
    """A lone verb is the commonest prompt for a rig, and looks most like one that names nothing."""
    action = draft.random.choice(ACTIONS)
    text = inflect(action, draft.random.choice(["present", "gerund", "base"]))
    return Example(text, lines=(Line(action, text),))


def _drill(draft: Draft, tense: Tense) -> str:
    """A name and bare verbs, which teach the most words for the fewest tokens."""
    prompt = write_character(draft, terse=draft.chance(0.4), plain=True)
    for number in range(draft.random.randint(2, 4)):
        action, text = verb_phrase(draft, tense)
        draft.steps.append(Line(action, text))
        prompt += f" {draft.say('(,/,/and/and/then/, then)') if number else ''} {text}"
    return prompt


def _without_character(draft: Draft, tense: Tense, count: int) -> str:
    draft.pronouns = "you" if tense == "base" else draft.random.choice(["male", "female", "unsaid"])
    if draft.chance(0.45):
        draft.pronouns = "thing"
    if count == 2 and tense != "noun" and draft.chance(0.15):
        word = draft.random.choice(["before", "after"])
        prompt = f"{word} {write_step(draft, 'gerund')} , {write_step(draft, tense)}"
        if word == "before":
            draft.steps.reverse()
        return prompt
    opening = "(///please/now/first/just)" if tense == "base" else ""
    if tense in ("present", "past"):
        opening = "(///$they)"
    elif tense == "base" and draft.chance(0.25):
        draft.pronouns = draft.random.choice(["male", "female", "thing"])
        opening = "$order $them"
    return f"{draft.say(opening)} {write_sequence(draft, tense, count)}"


def _with_character(draft: Draft, tense: Tense, count: int) -> str:
    if count in (1, 2) and draft.chance(0.05):
        return _participle_first(draft, count - 1)
    character = write_character(draft, terse=draft.chance(0.85 if tense == "noun" else 0.22), plain=count > 3)
    if not count:
        scenery = draft.leave_out("$scenery") if draft.chance(0.15) else ""
        return f"{draft.say('(////$request)')} {character} {scenery}"
    if draft.chance(0.02):
        character += f" and {draft.leave_out('(a/~) $other')}"
        return f"{character} {write_sequence(draft, 'base' if tense == 'present' else tense, count)}"
    if tense in ("present", "past"):
        return _sentence(draft, character, tense, count)
    opening, link = {
        "base": ("(/$order)", "(///,/should/to)"),
        "gerund": ("(///$request)", "(/////is/is/,/who is)"),
        "noun": ("", "(,/,/,/)"),
    }[tense]
    if tense == "noun" and draft.chance(0.15):
        return f"{write_sequence(draft, tense, count)} {draft.say('(for/of/,/by)')} {character}"
    lead = f"{draft.say(opening)} {character} {draft.say(link)}"
    return f"{lead} {write_sequence(draft, tense, count)}{_afterthought(draft)}"


def _participle_first(draft: Draft, further_steps: int) -> str:
    """As in "a dancing robot"."""
    character = write_character(draft, terse=True, plain=False)
    action, phrase = draw_verb(draft)
    while " " in phrase:
        action, phrase = draw_verb(draft)
    verb = draft.say(inflect(phrase, "gerund"))
    draft.steps.append(Line(action, verb))
    prompt = f"{draft.say('(a/a/)')} {verb} {character}"
    if further_steps:
        prompt += f" {draft.say('(that then/, then/then)')} {write_step(draft, 'present')}"
    return prompt


def _sentence(draft: Draft, character: str, tense: Tense, count: int) -> str:
    roll = draft.random.random()
    if count > 1 and roll < 0.05:
        return f"after {write_step(draft, 'gerund')}, {character} {write_sequence(draft, tense, count - 1)}"
    if count > 1 and roll < 0.08:
        first = f"after {character} {write_step(draft, tense)}"
        return f"{first}, {draft.say('$they')} {write_sequence(draft, tense, count - 1)}"
    if count == 2 and roll < 0.125:
        later = (
            write_step(draft, "gerund")
            if draft.chance(0.5)
            else f"{draft.say('$they')} {write_step(draft, tense)}"
        )
        prompt = f"before {later}, {character} {write_step(draft, tense)}"
        draft.steps.reverse()
        return prompt
    if 0.125 < roll < 0.16:
        during = Line(*verb_phrase(draft, "gerund")) if draft.chance(0.6) else None
        opening = f"while {during.own}" if during else draft.say("$adverb")
        action, text = verb_phrase(draft, tense)
        draft.steps.append(Line(action, text, "" if during else opening, during))
        return f"{opening}, {character} {text}" + (
            f", then {write_sequence(draft, tense, count - 1)}" if count > 1 else ""
        )
    opening, link = "", draft.say("(,/first)") if draft.chance(0.06) else ""
    if 0.16 < roll < 0.2:
        opening = (
            draft.leave_out("($scenery/$wilds/(seeing/hearing/startled by/chased by/next to) a $beast)") + ","
        )
    elif 0.2 < roll < 0.26:
        opening, link = draft.say("(/$request)"), draft.say("(who/that/. $they/, $they)")
    elif 0.26 < roll < 0.29:
        link = draft.say(
            f"(doesn't/does not/won't) {verb_phrase(draft, 'base')[1]} (, $they/but/, just/, $they just)"
        )
    return f"{opening} {character} {link} {write_sequence(draft, tense, count)}{_afterthought(draft)}"


def _afterthought(draft: Draft) -> str:
    roll = draft.random.random()
    if roll < 0.05 and draft.species == "human":
        link = draft.say("(, wearing/wearing/in/. $they wears/, dressed in/,)")
        return f" {link} {write_outfit(draft, 'garments')}"
    if roll < 0.03:
        return f" {draft.say('(. $they has/, with/, $they has/,)')} {write_markings(draft)}"
    if 0.05 < roll < 0.08:
        verb = inflect(draft.say("(watch/bark/follow/clap/sleep/run away/look on)"), "present")
        onlooker = f"(a/the/~) ($other/$beast) {verb}"
        return f" {draft.say('(while/as)')} {draft.leave_out(onlooker)}"
    return ""
