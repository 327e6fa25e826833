"""Training examples for what an artist says after seeing a result."""

import re
from dataclasses import replace

from ...core.vocabulary import ACTIONS, BODY_PLAN_OF, PARTS
from ...planner.answer import (
    ALL,
    CHANGE,
    ORDINALS,
    OVERALL,
    PLACING,
    THEN,
    UNSAID,
    WITHOUT,
    Context,
    Example,
    Line,
)
from .animals import animal_part, write_markings
from .characters import write_character, write_outfit
from .draft import Draft
from .phrasebook import Tense, draw, inflect
from .steps import draw_verb, verb_phrase, write_sequence, write_step

_FIELD = re.compile(r"\{(\w+)\}")
_STEP_FIELDS: dict[str, Tense] = {"do": "base", "does": "present", "doing": "gerund", "deed": "noun"}


def make_follow_up(draft: Draft, context: Context | None = None) -> Example:
    """`context` is the plan that it follows. Without one, a plan is made up."""
    draft.species = context.species if context else _any_species(draft)
    draft.pronouns = draft.random.choice(["thing"] * (8 if draft.is_animal else 1) + ["male", "female"])
    draft.pronouns_tell_sex = False
    draft.typo_rate = 0.25 if draft.chance(0.06) else 0.0
    if context is None:
        actions = [draw_verb(draft)[0] for _ in range(draft.random.choice([1, 1, 2, 2, 2, 3, 3, 4]))]
        context = Context(draft.species, tuple(actions))
    roll = draft.random.random()
    if roll < 0.04:
        return Example(draft.say("($aside/$aside/$foreign)"), species=context.species, context=context)
    if roll < 0.09:
        prompt = f"{_new_character(draft)} {write_sequence(draft, 'present', draft.random.randint(1, 2))}"
        draft.steps[0] = replace(draft.steps[0], verb="instead", target=ALL)
    else:
        clauses = [_change_of_looks(draft) if roll < 0.36 else _edit(draft, context)]
        if draft.chance(0.14):
            clauses += [draft.say("(and/, and/,/.)"), _edit(draft, context)]
        prompt = " ".join([draft.say("$opener") if draft.chance(0.25) else "", *clauses])
        prompt += draft.say(" , (please/thanks)") if draft.chance(0.04) else ""
    left_out = tuple(sorted(draft.left_out, key=prompt.find))
    return Example(prompt, draft.subject, draft.species, draft.looks(), tuple(draft.steps), left_out, context)


def _any_species(draft: Draft) -> str:
    return "human" if draft.chance(0.5) else draft.random.choice(list(BODY_PLAN_OF))


def _new_character(draft: Draft, terse: bool = False) -> str:
    draft.species = "human"
    return write_character(draft, terse, plain=draft.chance(0.85))


def _change_of_looks(draft: Draft) -> str:
    kind, pattern = draw("new_looks", draft.random)
    pattern = draft.say(pattern).replace("{old}", draft.species.replace("human", "man"))
    colour, colour_words = draw("colours", draft.random)
    table = "animal_parts" if draft.is_animal else draft.random.choice(["garments", "garments", "features"])
    match kind:
        case "character":
            return pattern.replace("{}", _new_character(draft))
        case "colour":
            draft.parts[OVERALL] = colour
            return pattern.replace("{}", colour_words)
        case "trait":
            label, word = draw("comparatives" if draft.chance(0.65) else "adjectives", draft.random)
            draft.take_traits(label)
            return pattern.replace("{}", word)
        case "parts" if draft.is_animal:
            return pattern.replace("{}", (write_markings if draft.chance(0.3) else animal_part)(draft))
        case "parts":
            return pattern.replace("{}", write_outfit(draft, table))
    part, phrase = draw(table, draft.random)
    while part not in PARTS or part in ("bald", "barefoot"):
        part, phrase = draw(table, draft.random)
    draft.parts[part] = colour if kind == "dye" else WITHOUT
    name = draft.say(phrase.removeprefix("a ").replace("#", ""))
    return pattern.replace("{}", name).replace("#", colour_words)


def _edit(draft: Draft, context: Context) -> str:
    """Each {field} of a pattern in [edits] is a new step, a step of the plan, or a change's words."""
    label, pattern = draw("edits", draft.random)
    verb, _, target = label.partition(" ")
    target = target or UNSAID
    first = len(draft.steps)
    action = draft.random.choice(context.actions if context.actions and draft.chance(0.96) else ACTIONS)

    def fill(field: re.Match[str]) -> str:
        nonlocal target
        if field[1] in _STEP_FIELDS:
            tense = _STEP_FIELDS[field[1]]
            if verb == THEN and tense != "noun" and draft.chance(0.2):
                return write_sequence(draft, tense, 2)
            if verb != "while" and draft.chance(0.4):
                return write_step(draft, tense)
            draft.steps.append(Line(*verb_phrase(draft, tense)))
            return draft.steps[-1].own
        if field[1] == "how":
            draft.steps.append(Line(own=draft.say("$amendment")))
            return draft.steps[-1].own
        if field[1] == "step" and draft.chance(0.2):
            target = draft.random.choice([*ORDINALS, "first", "last"])
            word = "(last/last/final)" if target == "last" else target
            return draft.say(f"the {word} (step/part/bit/move/action/one)")
        target = action
        return _mention(draft, action, field[1])

    text = _FIELD.sub(fill, draft.say(pattern))
    if verb in (THEN, CHANGE, *PLACING):
        draft.steps[first] = replace(draft.steps[first], verb=verb, target=target)
    else:
        draft.steps.append(Line(verb=verb, target=target))
    return text


def _mention(draft: Draft, action: str, form: str) -> str:
    """A step of the plan, mostly by its action's name and otherwise by another verb for it."""
    verb = action
    if action == "gesture" or draft.chance(0.35):
        phrases = [draw("verbs", draft.random, action)[1] for _ in range(4)]
        verb = next((phrase for phrase in phrases if " " not in phrase), action)
    if form == "step":
        return draft.say(f"the {inflect(verb, 'gerund') if draft.chance(0.35) else verb} (//////part/bit)")
    forms: dict[str, Tense] = {"verb": "base", "verbs": "present", "verbing": "gerund"}
    return inflect(verb, forms[form])
