"""The small words of one step: side, direction, count, angle, speed and manner."""

import re
from dataclasses import replace
from typing import TypeVar

from ..core.plan import GAITS, Step
from .lexicon import respelled
from .wording import NUMBER, read_number

Label = TypeVar("Label")


_OWNER = r"(?:his|her|its|their|your|my|the|a|an)"
_LIMB = (
    r"(?:(?:front|hind|back|fore|rear) ?)?(?:hand|arm|leg|foot|feet|fist|paw|hoof|hooves|knee|elbow|wing"
    r"|claw|shoulder|heel|toe|palm|pincer|jab|hook|cross|uppercut|punch|kick|one)(?:s|es|ed)?\b"
)
_SIDE = re.compile(
    rf"\b(left|right|both|two(?= hand| arms| fists| feet)) {_LIMB}(?! side| turn)"
    rf"|\b(?:with|using) (?:{_OWNER} )?(left|right|both)\b|\b(?:on|off) {_OWNER} (left|right)$"
)
_MANNER = re.compile(r"\b(?:like|as if|as though|the way|in the style of) [^,]+")
_AFTER_A_MANNER = re.compile(
    rf" (?:to {_OWNER} (?:left|right)|(?:for|back)wards?|twice|thrice|{NUMBER} (?:times|steps)"
    r"|slowly|quickly)\b.*"
)
_NO_WAY = re.compile(
    r"\b(?:back and forth|left and right|right and left|from (?:the )?(?:left|right)"
    r"|(?:left|right)(?= to (?:the )?(?:left|right))|(?:all|just) right"
    r"|right (?:away|now|here|there|up|down|into|over|through|past|off|after|before|back(?= up))"
    r"|back (?:legs?|feet|hooves|paws)|(?:his|her|its|their|your|my|straight|head) back|not \w+)\b"
)
_DIRECTIONS = {
    "start": r"(?:to|towards?) (?:where\b.*|\w+ (?:start\w*|beginning|origin\w*))|to start$"
    r"|returns?|retrac\w+|(?:comes?|came|coming) back",
    "left": r"left(?:wards?)?|(?:counter|anti) ?clockwise",
    "right": r"right(?:wards?)?|clockwise",
    "backward": r"back(?:wards?|s|ing|ed)?|backpedal\w*|retreat\w*|revers\w+",
    "forward": r"forwards?|fwd|ahead|onwards?|advanc\w+",
}
_STAY_PUT = ("sit", "stand up", "lie down", "sleep", "idle", "wave", "land", "roar", "stretch", "rear up")
_AMOUNT = rf"(?P<amount>{NUMBER}|a couple(?: of)?|a few|several|a single|an?)"
_VAGUE = {"a couple": 2, "a couple of": 2, "a few": 3, "several": 4, "a single": 1, "a": 1, "an": 1}
_FOOTSTEPS = re.compile(
    rf"\b{_AMOUNT} (?:(?:\w+ ){{0,2}}?(?:side)?(?:step|pace|stride)s?\b"
    r"|(?:more )?(?:back|forward|left|right|to ))"
)
_NO_FOOTSTEPS = re.compile(r"\b(?:at|with) an? |\ban? (?=back|forward|left|right)")  # "at a steady pace"
_TIMES = re.compile(rf"\b{_AMOUNT}(?: more)? ?(?:times?|x)\b")
_TIMES_AFTER = re.compile(r"\bx ?(?P<amount>\d{1,3})\b")
_OF_A_THING = re.compile(r"\b(?:over|at|on|onto|past|into|through|up|with) .*")  # "jumps over two logs"
_PLURAL = re.compile(rf"\b{_AMOUNT} (?:\w+ ){{0,2}}?(?!degrees|legs|hands|arms|fours|paws|fists)\w+[^s\W]s\b")
_ADVERB_COUNTS = {"once": 1, "twice": 2, "thrice": 3, "double": 2, "triple": 3}
_DISTANCE = re.compile(rf"\b{NUMBER} ?(?:m|met(?:er|re)s?|feet|ft|yards?|miles?|km|cm)\b")
_HUNDREDS = re.compile(rf"\b(a|one|two|three) hundred(?: and)?(?: ({NUMBER}))?")
_DEGREES = re.compile(rf"\b({NUMBER}) ?(?:°|deg\w*)")
_BARE_ANGLE = re.compile(r"\b([1-9]\d[05]|[1-9][05]|ninety)\b(?! times)")
_NAMED_ANGLES = {
    270.0: r"three quarters?",
    90.0: r"quarter|right angle",
    180.0: r"half(?:way)?|about face|u turn|one eighty",
    360.0: r"(?:full|complete) (?:turn|circle|spin|rotation)|all the way a?round|three sixty",
}
_ABOUT_TURN = r"a?round|about$|back|other way|opposite|turnaround"
_SPEEDS = {
    "slow": r"slow(?:ly|er)?|slo ?mo|leisurely|sluggish(?:ly)?|unhurried(?:ly)?|snail's pace",
    "fast": r"fast(?:er)?|quick(?:ly|er)?|rapid(?:ly)?|swift(?:ly)?|brisk(?:ly)?|speed(?:y|ily)"
    r"|hurriedly|hastily|(?:full|top|high) (?:speed|tilt|pelt)|flat out|in a hurry",
}
_NOT_A_MANNER = ("fly", "belly", "butterfly", "only", "finally", "really", "ally", "family", "jelly", "early")


def read_step(action: str, text: str, seconds: float | None = None, during: Step | None = None) -> Step:
    """The step that `text` words. `action` is one of the vocabulary's, and decides what a count counts."""
    words, manner = _without_manner(_plain(text))
    side = _SIDE.search(words)
    angle, rest = _angle(action, _SIDE.sub(" ", words) if side else words)
    return Step(
        action,
        text,
        seconds,
        side=side and side[side.lastindex or 0].replace("two", "both"),
        direction=_direction(action, rest),
        count=_count(
            action, _DISTANCE.sub(" ", rest if side and side[1] == "two" else _DEGREES.sub(" ", words))
        ),
        angle=angle,
        speed=_first(_SPEEDS, re.sub(r"\bnot (?:too |so |very )?\w+", " ", words)),
        manner=manner,
        during=during,
    )


def unmeasured(step: Step) -> list[str]:
    """A sentence for each amount in the step's words that none of its fields holds."""
    words = _plain(step.text)
    found = [_DISTANCE.search(words) if step.side != "both" else None]
    if step.action in GAITS and not step.count:
        found += [_TIMES.search(words), _TIMES_AFTER.search(words), re.search(r"\b(?:twice|thrice)\b", words)]
    return [f'"{step.text}" is not held to "{match[0]}": give steps or seconds.' for match in found if match]


def amended(step: Step, words: str) -> Step:
    """The step with more words, and without those of its own that they contradict."""
    if re.fullmatch(r"again|once more|one more time", words.lower()):
        words = f"{(step.count or 1) + 1} times"
    said, own = read_step(step.action, words), step.text.split()
    for name in ("manner", "side", "direction", "count", "angle", "speed"):
        if getattr(said, name) and getattr(step, name):
            own = _without(step.action, own, name)
    text = " ".join([*own, words])
    return replace(read_step(step.action, text, step.seconds, step.during), tempo=step.tempo)


def _without(action: str, words: list[str], name: str) -> list[str]:
    """Less the phrase that sets the field `name`: the fewest words, with the small ones around them."""
    for length in range(1, len(words)):
        for start in range(1, len(words) - length + 1):
            stop = start + length
            if not getattr(read_step(action, " ".join(words[:start] + words[stop:])), name):
                while start > 1 and re.fullmatch(rf"{_OWNER}|to|with|using|on", words[start - 1].lower()):
                    start -= 1
                unit = {"side": _LIMB, "count": r"times|steps?|paces", "angle": r"degrees", "manner": r"\w+"}
                while stop < len(words) and re.fullmatch(unit.get(name, ""), words[stop].lower()):
                    stop += 1
                return words[:start] + words[stop:]
    return [action]


def _plain(text: str) -> str:
    words = re.findall(r"\d+(?:\.\d+)?|[^\W\d_]+(?:'s)?|[°,]", text.lower().replace("\u2019", "'"))
    plain = respelled(" ".join(words)).replace(" ,", ",")
    return _HUNDREDS.sub(
        lambda said: f"{100 * read_number(said[1]) + (read_number(said[2]) if said[2] else 0):g}", plain
    )


def _without_manner(words: str) -> tuple[str, str]:
    """A simile's own words say nothing of the step: "like a left-handed boxer"."""
    simile = _MANNER.search(words)
    manners = [_AFTER_A_MANNER.sub("", simile[0])] if simile else []
    if manners:
        words = " ".join(words.replace(manners[0], " ").split())
    adverbs = re.findall(r"\b[a-z]{3,}ly\b", words)
    manners[:0] = [word for word in adverbs if word not in _NOT_A_MANNER and not _first(_SPEEDS, word)]
    return words, " ".join(manners)


def _angle(action: str, words: str) -> tuple[float | None, str]:
    """The angle, and the words that are left."""
    turns = action in ("turn", "spin")
    if stated := _DEGREES.search(words) or (turns and _BARE_ANGLE.search(words)):
        return read_number(stated[1]), words.replace(stated[0], " ")
    if not turns:
        return None, words
    angle = _first(_NAMED_ANGLES, words)
    if angle is None and action == "turn" and re.search(rf"\b(?:{_ABOUT_TURN})\b", words):
        # "Turns back to the left" and "swings round to the right" name a side, and no half turn.
        angle = None if re.search(r"\bback\b.*\b(?:left|right)\b", words) else 180.0
    return angle, words.replace("right angle", " ")


def _direction(action: str, words: str) -> str | None:
    if action in _STAY_PUT or action in ("turn", "spin"):
        words = re.sub(r"\b(?:right )?back\b", " ", words)
    direction = _first(_DIRECTIONS, _NO_WAY.sub(" ", words).strip())
    return None if direction == "start" and action in _STAY_PUT else direction


def _count(action: str, words: str) -> int | None:
    stated = None
    if action in GAITS:
        stated = _FOOTSTEPS.search(_NO_FOOTSTEPS.sub(" ", words))
        if not stated and not re.match(r"(?:\w+ly )?(?:side ?)?step", words):  # "steps back twice"
            return None
    stated = stated or _TIMES.search(words) or _TIMES_AFTER.search(words)
    if not stated:
        if adverb := re.search(rf"\b({'|'.join(_ADVERB_COUNTS)})\b(?! over| back| take| in pain)", words):
            return _ADVERB_COUNTS[adverb[1]]
        stated = _PLURAL.search(_OF_A_THING.sub("", words))
        if not stated or stated["amount"] in ("a", "an", "one"):
            return None
    return _VAGUE.get(stated["amount"]) or round(read_number(stated["amount"])) or None


def _first(patterns: dict[Label, str], words: str) -> Label | None:
    return next(
        (label for label, pattern in patterns.items() if re.search(rf"\b(?:{pattern})\b", words)), None
    )
