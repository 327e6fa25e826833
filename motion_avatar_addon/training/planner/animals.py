"""The part of a training prompt that says which animal it is and how it looks."""

from ...core.vocabulary import BODY_PLAN_OF, SEXES
from ...planner.answer import OVERALL
from .draft import Draft
from .phrasebook import draw

_NAME_TABLES = {"vocabulary": 24, "species": 64, "child": 7, "female": 2, "male": 3}
_ANIMALS = [species for species in BODY_PLAN_OF if species != "human"]
_COMMONEST = ("dog", "cat", "horse", "bird", "fish", "snake", "monkey", "bear", "dragon", "spider")
_CLOTHES = ("hat", "scarf", "cape", "armour", "sweater", "glasses", "boots")


def write_animal(draft: Draft, terse: bool, plain: bool) -> str:
    """The subject, and what is said of it before it acts."""
    [table] = draft.random.choices(list(_NAME_TABLES), list(_NAME_TABLES.values()))
    if table == "vocabulary":
        draft.species = draft.random.choice(_COMMONEST if draft.chance(0.3) else _ANIMALS)
        noun = f"{'$breed' if draft.chance(0.4) else ''} {draft.species}"
    else:
        draft.species, noun = draw(table, draft.random)
    if table not in ("vocabulary", "species"):
        draft.traits.add(table)
    article = "" if terse else "(a/a/a/a/a/a/a/the/the/the/my/this/our/the (farmer/king/witch/girl)'s)"
    words = [article, *_adjectives(draft), noun]
    unstated = draft.random.choice(["thing"] * 10 + list(SEXES))
    draft.pronouns = next((sex for sex in SEXES if sex in draft.traits), unstated)
    if draft.chance(0.035):
        words.append(
            "(the size of a $beast/that looks like a $beast/(named/called) (rex/bella/max/shadow/tiger/bear)"
            "/(without/with no) (horns/wings/spots/stripes/tail/mane))"
        )
    draft.subject = draft.say(" ".join(words))
    phrases = [draft.subject]
    if not plain and draft.chance(0.27):
        link = "(,/,/with)" if terse else "(with/with/with/with/with/, with/that has/wearing/sporting)"
        phrases += [draft.say(link), write_markings(draft)]
    if draft.chance(0.05):
        phrases.append(draft.leave_out("($wilds/$wilds/$company)"))
    return " ".join(phrases)


def write_markings(draft: Draft) -> str:
    items = [_marking(draft) for _ in range(draft.random.choice([1, 1, 1, 2, 2, 3]))]
    *others, last = filter(None, items) if any(items) else [draft.say("(thick/soft/wet) fur")]
    return f"{', '.join(others)} {draft.say('(and/and/and/,)')} {last}" if others else last


def animal_part(draft: Draft, table: str = "animal_parts") -> str:
    """A part not yet named, or nothing."""
    part, phrase = draw(table, draft.random)
    if part in draft.parts:
        return ""
    coloured = "#" in phrase and (part == "eyes" or "#-" in phrase or draft.chance(0.75))
    draft.parts[part], words = draw("colours", draft.random) if coloured else ("", "")
    return draft.say((phrase.removeprefix("a ") if draft.chance(0.15) else phrase).replace("#", words))


def _marking(draft: Draft) -> str:
    roll = draft.random.random()
    if roll < 0.12 and OVERALL not in draft.parts:
        return draft.say("(# fur/# fur/# feathers/# scales/a # coat/# plumage/a # (hide/body))").replace(
            "#", _coat_colour(draft)
        )
    if roll < 0.2 and not draft.parts.keys() & _CLOTHES:
        part, phrase = draw("garments", draft.random, draft.random.choice(_CLOTHES))
        coloured = "#" in phrase and draft.chance(0.6)
        draft.parts[part], words = draw("colours", draft.random) if coloured else ("", "")
        return draft.say(phrase.replace("#", words))
    if roll < 0.23 and {"mane", "tail"}.isdisjoint(draft.parts):
        colour, words = draw("colours", draft.random)
        draft.parts.update(mane=colour, tail=colour)
        return draft.say(f"a {words} mane and tail")
    return animal_part(draft)


def _coat_colour(draft: Draft) -> str:
    draft.parts[OVERALL], words = draw("coat_colours" if draft.chance(0.35) else "colours", draft.random)
    return words


def _adjectives(draft: Draft) -> list[str]:
    words = ["$temper"] if draft.chance(0.2) else []
    if draft.chance(0.17):
        trait, word = draw("animal_adjectives", draft.random)
        if draft.take_traits(trait):
            words.insert(draft.random.randint(0, len(words)), word)
    if draft.chance(0.26):
        words.append(_coat_colour(draft))
    if draft.chance(0.06):
        words.append(animal_part(draft, "animal_epithets"))
    return words
