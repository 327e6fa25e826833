"""The part of a training prompt that says what the character does."""

from .draft import Draft
from .phrasebook import Tense, draw, inflect, tables

_COMMONEST = (
    "walk",
    "walk",
    "run",
    "jump",
    "wave",
    "turn",
    "sit",
    "kick",
    "punch",
    "dance",
    "idle",
    "crouch",
)
_TRAVELS = ("walk", "run", "sneak", "jump", "crawl", "turn")
_RARE_IN_PEOPLE = ("trot", "fly", "glide", "take off", "slither", "bite", "rear up", "wag tail", "sniff")


def write_sequence(draft: Draft, tense: Tense, count: int) -> str:
    """`count` steps with their connectives."""
    if count > 1 and tense != "noun" and draft.chance(0.06):
        text, count = _elided_pair(draft, tense), count - 1
    else:
        text = write_step(draft, tense, brief=count > 2)
    as_list = count > 2 and draft.chance(0.4)
    for left in range(count - 1, 0, -1):
        roll = 1.0 if tense == "noun" or (as_list and left > 1) else draft.random.random()
        if roll < 0.16:
            word = "before" if roll < 0.08 or len(draft.steps) > 1 or left > 1 else "after"
            clause = tense != "gerund" and draft.chance(0.35)
            link = draft.say(f"{word} $they" if clause else word)
            text += f" {link} {write_step(draft, tense if clause else 'gerund')}"
            if word == "after":
                draft.steps[-2:] = draft.steps[:-3:-1]
        elif roll < 0.175 and len(draft.steps) == left == 1:
            text += f" {draft.say('(,/) but (first/before that)')} {write_step(draft, tense)}"
            draft.steps[-2:] = draft.steps[:-3:-1]
        else:
            link = "," if as_list and left > 1 else _connective(draft, tense, last=left == 1 and count > 2)
            text += f" {link} {write_step(draft, tense, brief=count > 2)}"
    return text


def _elided_pair(draft: Draft, tense: Tense) -> str:
    """As in "walks left, then right"."""
    action, phrase = draw("elisions", draft.random)
    first, verb, second = phrase.split(" + ")
    first, verb, second = draft.say(first), draft.say(inflect(verb, tense)), draft.say(second)
    draft.steps += [(action, f"{verb} {first}"), (action, second, verb)]
    return f"{verb} {first} {draft.say('(, then/then/and then/and)')} {second}"


def _connective(draft: Draft, tense: Tense, last: bool) -> str:
    if tense == "noun":
        return draft.say("(,/,/,/then/, then/into/and/followed by/, followed by a/to)")
    links = tables()["slots"]["last" if last and draft.chance(0.3) else "then"]
    return draft.say(draft.random.choice([link for link in links if tense != "gerund" or "$" not in link]))


def draw_action(draft: Draft) -> str:
    if draft.chance(0.27):
        return draft.random.choice(_COMMONEST)
    if draft.species != "human" and draft.chance(0.4):
        return draft.random.choice([*_RARE_IN_PEOPLE, "swim", "roar", "eat", "land", "sleep"])
    return draw("verbs", draft.random)[0]


def verb_phrase(draft: Draft, tense: Tense) -> tuple[str, str]:
    if tense == "noun" or draft.chance(0.03):
        action, phrase = draw("nouns", draft.random)
        if tense == "noun":
            return action, draft.say(phrase + " (//////cycle/loop/animation)")
        return action, draft.say(inflect(f"{draft.random.choice(['do', 'perform'])} a {phrase}", tense))
    action, phrase = draw("verbs", draft.random, draw_action(draft))
    if draft.chance(0.04):
        start, rest = draft.random.choice(
            [("start", "gerund"), ("begin to", "base"), ("keep", "gerund"), ("try to", "base")]
        )
        return action, draft.say(
            f"{inflect(start, tense)} {inflect(phrase, 'gerund' if rest == 'gerund' else 'base')}"
        )
    return action, draft.say(inflect(phrase, tense))


def write_step(draft: Draft, tense: Tense, brief: bool = False) -> str:
    action, text = verb_phrase(draft, tense)
    roll = draft.random.random() * (2.2 if brief else 1.0) + (0.2 if tense == "noun" else 0.0)
    if roll < 0.06:
        text = f"{draft.say('$adverb')} {text}"
    elif roll < 0.21:
        text += " " + draft.say("$manner")
    elif roll < 0.29:
        text += " " + draft.say("$count")
    elif roll < 0.34:
        link = "(while/while/whilst)" if tense in ("gerund", "noun") else "(while/while/while/whilst/,/)"
        text += f" {draft.say(link)} {verb_phrase(draft, 'gerund')[1]}"
    elif roll < 0.355:
        link, end = draft.random.choice([("while $they", ""), ("as $they", ""), ("and", "at the same time")])
        text += f" {draft.say(link)} {verb_phrase(draft, tense)[1]} {end}"
    elif roll < 0.45:
        aside = draft.leave_out(
            "($scenery/$scenery/$scenery/$scenery/$company/$prop)" if action in _TRAVELS else "$scenery"
        )
        rest = [draft.say("$manner")] if draft.chance(0.15) else []
        draft.steps.append((action, text, *rest))
        return " ".join([text, aside, *rest])
    elif roll < 0.46:
        draft.steps.append((action, text))
        return f"{text} {draft.say('(instead of/without/rather than)')} {verb_phrase(draft, 'gerund')[1]}"
    draft.steps.append((action, text.strip()))
    return text
