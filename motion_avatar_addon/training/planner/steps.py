"""The part of a training prompt that says what the character does."""

from ...core.vocabulary import BODY_PLAN_OF
from ...planner.answer import Line
from .draft import Draft
from .phrasebook import Tense, draw, expand, inflect, tables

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
_GAITS = ("walk", "run", "trot", "sneak", "jump")
_TRAVELS = (*_GAITS, "crawl", "turn", "swim", "fly", "glide", "slither")
_AUXILIARIES: list[tuple[str, Tense]] = [
    ("start", "gerund"),
    ("begin to", "base"),
    ("keep", "gerund"),
    ("try to", "base"),
]
_ELEMENT_OF = {
    "bird": "air_verbs",
    "winged_quadruped": "air_verbs",
    "bee": "air_verbs",
    "fish": "water_verbs",
    "serpent": "serpent_verbs",
    "hexapod": "bug_verbs",
    "octopod": "bug_verbs",
}


def write_sequence(draft: Draft, tense: Tense, count: int) -> str:
    """`count` steps with their connectives."""
    before = len(draft.steps)
    if count > 1 and tense != "noun" and draft.chance(0.06):
        text, count = _elided_pair(draft, tense), count - 1
    else:
        text = write_step(draft, tense, brief=count > 2)
    text_is_simple = len(draft.steps) == before + 1  # so that "after" can swap two whole steps
    as_list = count > 2 and draft.chance(0.4)
    for left in range(count - 1, 0, -1):
        roll = 1.0 if tense == "noun" or (as_list and left > 1) else draft.random.random()
        if roll < 0.2 and text_is_simple:
            text_is_simple = False
            word = "before" if roll < 0.07 else "after"
            clause = tense != "gerund" and draft.chance(0.35)
            link = draft.say(f"{word} $they" if clause else f"(////right/only/just) {word}")
            if word == "after" and not clause and draft.chance(0.25):
                link = draft.say("(once/when/after/as soon as) $they (has finished/is done/finishes/stops)")
            text += f" {link} {write_step(draft, tense if clause else 'gerund')}"
            if word == "after":
                draft.steps[-2:] = draft.steps[:-3:-1]
        elif roll < 0.215 and len(draft.steps) == left == 1:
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
    draft.steps += [Line(action, f"{verb} {first}"), Line(action, second, verb)]
    return f"{verb} {first} {draft.say('(, then/then/and then/and)')} {second}"


def _connective(draft: Draft, tense: Tense, last: bool) -> str:
    if tense == "noun":
        return draft.say("(,/,/,/then/, then/into/and/followed by/, followed by a/to)")
    if draft.chance(0.12):
        return "and"
    links = tables()["slots"]["last" if last and draft.chance(0.3) else "then"]
    return draft.say(draft.random.choice([link for link in links if tense != "gerund" or "$" not in link]))


def draw_verb(draft: Draft) -> tuple[str, str]:
    """An action, and a verb phrase for it that mostly suits the character."""
    if draft.is_animal and draft.chance(0.9):
        element = _ELEMENT_OF.get(draft.species) or _ELEMENT_OF.get(BODY_PLAN_OF[draft.species])
        if not draft.subject and draft.chance(0.25):
            element = "air_verbs"
        if element and draft.chance(0.7):
            return draw(element, draft.random)
        return draw("beast_verbs", draft.random, draft.random.choice(_GAITS) if draft.chance(0.12) else None)
    return draw("verbs", draft.random, draft.random.choice(_COMMONEST) if draft.chance(0.15) else None)


def verb_phrase(draft: Draft, tense: Tense) -> tuple[str, str]:
    if tense == "noun" or draft.chance(0.01 if draft.is_animal else 0.03):
        action, phrase = draw("animal_nouns" if draft.is_animal else "nouns", draft.random)
        if tense == "noun":
            return action, draft.say(phrase + " (//////cycle/loop/animation)")
        return action, draft.say(inflect(f"{draft.random.choice(['do', 'perform'])} a {phrase}", tense))
    action, phrase = draw_verb(draft)
    if draft.chance(0.04):
        start, rest = draft.random.choice(_AUXILIARIES)
        return action, draft.say(f"{inflect(start, tense)} {inflect(phrase, rest)}")
    return action, draft.say(inflect(phrase, tense))


def write_step(draft: Draft, tense: Tense, brief: bool = False) -> str:
    action, text = verb_phrase(draft, tense)
    roll = draft.random.random() * (2.2 if brief else 1.0) + (0.2 if tense == "noun" else 0.0)
    if roll < 0.06:
        text = f"{draft.say('$adverb')} {text}"
    elif roll < 0.17:
        text += " " + draft.say("$manner")
    elif roll < 0.21:
        text += " " + draft.say("$bearing" if draft.is_animal else "$posture")
    elif roll < 0.28:
        text += " " + draft.say("$count")
    elif roll < 0.38:
        return _step_with_another(draft, tense, action, text)
    elif roll < 0.47:
        return _step_with_aside(draft, action, text)
    elif roll < 0.5:
        return _step_with_rival(draft, tense, action, text)
    elif roll < 0.52 and not draft.is_animal:
        text += " " + draft.say("(at/to/for) (a/the/~) ($other/crowd/camera/audience/opponent)")
    draft.steps.append(Line(action, text.strip()))
    return text


def _step_with_another(draft: Draft, tense: Tense, action: str, text: str) -> str:
    """Two things are done at once."""
    link = "(while/while/whilst)" if tense in ("gerund", "noun") else "(while/while/while/whilst/,/,/)"
    end = ""
    if draft.chance(0.75):
        tense = "gerund"
    else:
        link, end = draft.random.choice(
            [("(while/as) $they", ""), ("and", "(at the same time/simultaneously/at once)")]
        )
    during = Line(*verb_phrase(draft, tense))
    draft.steps.append(Line(action, text, during=during))
    return f"{text} {draft.say(link)} {during.own} {draft.say(end)}"


def _step_with_aside(draft: Draft, action: str, text: str) -> str:
    """Scenery or company is left out, but the small words after it still belong to the step."""
    place = "$wilds" if draft.is_animal and draft.chance(0.75) else "$scenery"
    travels = action in _TRAVELS
    aside = draft.leave_out("($company/$prop)" if travels and draft.chance(0.2) else place)
    rest = [draft.say("($manner/to the $side)" if travels else "$manner")] if draft.chance(0.25) else []
    draft.steps.append(Line(action, text, "".join(rest).strip(", ")))
    return " ".join([text, aside, *rest])


def _step_with_rival(draft: Draft, tense: Tense, action: str, text: str) -> str:
    """Beside the step stands another that is denied or taken back."""
    if draft.chance(0.2):
        action, verb = draft.random.choice(
            [("turn", "turn"), ("walk", "walk"), ("run", "run"), ("jump", "hop")]
        )
        wrong, right = draft.random.sample(["left", "right", "forward", "backwards"], 2)
        verb = inflect(verb, tense)
        if draft.chance(0.3):
            draft.steps.append(Line(action, f"{verb} {right}"))
            return f"{verb} {right}, not {wrong}"
        draft.steps.append(Line(action, right, verb))
        return f"{verb} {wrong} {draft.say('$sorry')} {right}"
    draft.steps.append(Line(action, text))
    patterns: list[tuple[str, Tense]] = [
        ("{text} (instead of/without/rather than/, not/, no) {rival}", "gerund"),
        ("{text} (but/and/,) (doesn't/does not/won't/don't) {rival}", "base"),
        ("{text} (but/,) never {rival}", tense),
        ("{rival} $sorry {text}", tense),
        ("{rival} $sorry {text}", tense),
    ]
    pattern, rival_tense = draft.random.choice(patterns)
    rival = verb_phrase(draft, rival_tense)[1]
    return expand(pattern, draft.random).format(text=text, rival=rival)
