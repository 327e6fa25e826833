"""The part of a training prompt that says who the character is and how it looks."""

from ...core.vocabulary import AGES, SEXES
from ...planner.form import OVERALL, TRAITS
from .draft import Draft
from .phrasebook import draw


def write_character(draft: Draft, terse: bool, plain: bool) -> str:
    """The subject, and what is said of it before it acts."""
    human = draft.chance(0.72)
    table = "names" if human and draft.chance(0.07) else "people" if human else "species"
    label, noun = draw(table, draft.random, "robot" if not human and draft.chance(0.04) else None)
    if human:
        draft.traits.update(label.split())
    else:
        draft.species = label
    unstated = ["male", "female", "male", "female", "unsaid"] if human else ["thing"] * 6 + ["male", "female"]
    if table != "names":
        adjectives = _adjectives(draft, human, noun)
        noun = " ".join(["" if terse else "(a/a/a/a/a/a/the/the/this/my/some)", *adjectives, noun])
    draft.pronouns = next((sex for sex in SEXES if sex in draft.traits), draft.random.choice(unstated))
    phrases = [draft.say(noun)]
    draft.subject = phrases[0]
    if human and not plain:
        if draft.chance(0.03) and not draft.traits & set(AGES):
            age, decade = draw("decades", draft.random)
            draft.traits.add(age)
            phrases.append(draft.say(decade))
        elif draft.chance(0.06) and (words := _trait_words(draft, 2)):
            phrases.append(draft.say(f"(,/,/who is/, very) {draft.say('( and /,)').center(5).join(words)} ,"))
        if terse and draft.chance(0.25):
            phrases += [
                f", {_item(draft, draft.random.choice(['garments', 'features']), bare=True)}"
                for _ in range(draft.random.randint(1, 3))
            ]
        else:
            if draft.chance(0.2):
                phrases.append(f"with {write_outfit(draft, 'features')}")
            if draft.chance(0.36):
                link = "(and/,//) $wearing" if len(phrases) > 1 else "(////,) $wearing"
                phrases.append(f"{draft.say(link)} {write_outfit(draft, 'garments')}")
            elif draft.chance(0.08) and OVERALL not in draft.parts:
                draft.parts[OVERALL], colour = draw("colours", draft.random)
                phrases.append(draft.say("$clothed").replace("#", colour))
    elif draft.chance(0.08):
        phrases.append(
            draft.say(
                "(with/wearing) "
                + _item(draft, "garments", name=draft.random.choice(["hat", "scarf", "cape"]))
            )
        )
    elif not human and draft.chance(0.06) and OVERALL not in draft.parts:
        draft.parts[OVERALL], colour = draw("colours", draft.random)
        phrases.append(draft.say(f"with {colour} (fur/feathers/scales)"))
    if draft.chance(0.08):
        phrases.append(draft.leave_out("($prop/$prop/$scenery/$company)" if human else "($scenery/$company)"))
    return " ".join(phrases)


def _adjectives(draft: Draft, human: bool, noun: str) -> list[str]:
    words = ["$mood"] if draft.chance(0.2) else []
    words += _trait_words(draft, draft.random.choice([0, 0, 0, 1, 1, 2] if human else [0, 0, 0, 1]))
    if human and draft.chance(0.11):
        words.append(_item(draft, "epithets"))
    elif human and draft.chance(0.04):
        draft.parts["hair"], word = draw("hair_words", draft.random)
        words.append(word)
    elif noun in ("man", "woman", "guy", "lady", "boy", "girl", "person"):
        if draft.chance(0.1):
            draft.parts["skin"], word = draw("complexions", draft.random)
            words.append(word)
    elif draft.chance(0.03 if human else 0.3):
        draft.parts[OVERALL], colour = draw("colours", draft.random)
        words.append(colour)
    draft.random.shuffle(words)
    return words


def _trait_words(draft: Draft, tries: int) -> list[str]:
    words = []
    for _ in range(tries):
        label, word = draw("adjectives", draft.random)
        stated = [*draft.traits, *label.split()]
        if all(sum(trait in labels for trait in stated) < 2 for labels in TRAITS.values()):
            draft.traits = set(stated)
            if label in SEXES:
                draft.pronouns = label
            words.append(word)
    return words


def write_outfit(draft: Draft, table: str) -> str:
    count = draft.random.choice([1, 1, 1, 2, 2, 3, 4] if table == "garments" else [1, 1, 2])
    *others, last = [_item(draft, table) for _ in range(count)]
    return f"{', '.join(others)} {draft.say('(and/and/and/, and/,/with)')} {last}" if others else last


def _item(draft: Draft, table: str, name: str | None = None, bare: bool = False) -> str:
    part, phrase = draw(table, draft.random, name)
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
