"""The part of a training prompt that says who the character is and how it looks."""

from ...core.vocabulary import AGES, SEXES
from ...planner.answer import OVERALL
from .animals import animal_part, write_animal
from .draft import Draft
from .phrasebook import draw

_ANIMAL_SHARE = 0.55


def write_character(draft: Draft, terse: bool, plain: bool) -> str:
    """The subject, and what is said of it before it acts."""
    character = (write_animal if draft.chance(_ANIMAL_SHARE) else _write_person)(draft, terse, plain)
    if draft.chance(0.03):
        return f"{draft.say('(a $beast $sorry/a $other $sorry/not a $beast (but/,))')} {character}"
    if draft.chance(0.015):
        return f"{character} {draft.say(', not a $beast ,')}"
    return character


def _write_person(draft: Draft, terse: bool, plain: bool) -> str:
    table = "names" if draft.chance(0.07) else "people"
    label, noun = draw(table, draft.random)
    draft.traits.update(label.split())
    if table != "names":
        adjectives = _adjectives(draft, noun)
        noun = " ".join(["" if terse else "(a/a/a/a/a/a/the/the/this/my/some)", *adjectives, noun])
    if draft.chance(0.025):
        noun += " (in a $beast (costume/mask/onesie)/dressed as a $beast)"
    unstated = draft.random.choice([*SEXES, *SEXES, "unsaid"])
    draft.pronouns = next((sex for sex in SEXES if sex in draft.traits), unstated)
    draft.subject = draft.say(noun)
    phrases = [draft.subject]
    if not plain:
        phrases += _description(draft, terse)
    if draft.chance(0.08):
        phrases.append(draft.leave_out("($prop/$prop/$scenery/$company)"))
    return " ".join(phrases)


def _description(draft: Draft, terse: bool) -> list[str]:
    phrases = []
    if draft.chance(0.03) and not draft.traits & set(AGES):
        age, decade = draw("decades", draft.random)
        draft.traits.add(age)
        phrases.append(draft.say(decade))
    elif draft.chance(0.06) and (words := _trait_words(draft, 2)):
        phrases.append(draft.say(f"(,/,/who is/, very) {draft.say('( and /,)').center(5).join(words)} ,"))
    if terse and draft.chance(0.25):
        return phrases + [
            f", {_item(draft, draft.random.choice(['garments', 'features']), bare=True)}"
            for _ in range(draft.random.randint(1, 3))
        ]
    if draft.chance(0.2):
        phrases.append(f"with {write_outfit(draft, 'features')}")
    elif draft.chance(0.05) and (part := animal_part(draft)):
        phrases.append(f"with {part}")
    if draft.chance(0.38):
        link = "(and/,//) $wearing" if phrases else "(////,) $wearing"
        phrases.append(f"{draft.say(link)} {write_outfit(draft, 'garments')}")
    elif draft.chance(0.08) and OVERALL not in draft.parts:
        draft.parts[OVERALL], colour = draw("colours", draft.random)
        phrases.append(draft.say("$clothed").replace("#", colour))
    return phrases


def _adjectives(draft: Draft, noun: str) -> list[str]:
    words = ["$mood"] if draft.chance(0.2) else []
    words += _trait_words(draft, draft.random.choice([0, 0, 0, 1, 1, 2]))
    if draft.chance(0.11):
        words.append(_item(draft, "epithets"))
    elif draft.chance(0.04):
        draft.parts["hair"], word = draw("hair_words", draft.random)
        words.append(word)
    elif noun in ("man", "woman", "guy", "lady", "boy", "girl", "person"):
        if draft.chance(0.1):
            draft.parts["skin"], word = draw("complexions", draft.random)
            words.append(word)
    elif draft.chance(0.03):
        draft.parts[OVERALL], colour = draw("colours", draft.random)
        words.append(colour)
    draft.random.shuffle(words)
    return words


def _trait_words(draft: Draft, tries: int) -> list[str]:
    words = []
    for _ in range(tries):
        label, word = draw("adjectives", draft.random)
        if draft.take_traits(label):
            if label in SEXES:
                draft.pronouns = label
            words.append(word)
    return words


def write_outfit(draft: Draft, table: str) -> str:
    count = draft.random.choice([1, 1, 1, 2, 2, 3, 4] if table == "garments" else [1, 1, 2])
    *others, last = [_item(draft, table) for _ in range(count)]
    return f"{', '.join(others)} {draft.say('(and/and/and/, and/,/with)')} {last}" if others else last


def _item(draft: Draft, table: str, bare: bool = False) -> str:
    part, phrase = draw(table, draft.random)
    while part in draft.parts or (
        part.endswith("hair") and any(said.endswith("hair") for said in draft.parts)
    ):
        part, phrase = draw(table, draft.random)
    colour = words = ""
    needs_colour = table == "epithets" or phrase == "# hair" or part in ("eyes", "skin")
    if "#" in phrase and (needs_colour or draft.chance(0.68)):
        is_hair = part.endswith("hair") or part in ("ponytail", "bun", "beard", "moustache")
        colour, words = draw(
            "hair_colours" if is_hair else "skin_colours" if part == "skin" else "colours", draft.random
        )
    if table == "garments" and draft.chance(0.15):
        words = f"$cut {words}"
    draft.parts[part] = colour
    return draft.say((phrase.removeprefix("a ") if bare or draft.chance(0.1) else phrase).replace("#", words))
