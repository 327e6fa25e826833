"""A prompt as the model sees it: lower-case words, commas and full stops, without stated lengths or loops.

No other character reaches the model, so a prompt cannot imitate the answer's separators or a chat token.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import groupby

MARKS = (",", ".")
SMALL_WORDS = {"left", "right", "forward", "backward", "backwards", "sideways", "slowly", "quickly", "fast"}

PASSAGE = 44  # words and marks. Few of the prompts that the model was taught on are longer

_BREAKS = (",", "then", ".")  # from the worst place to cut to the best
_WORD_OR_MARK = re.compile(
    r"(?P<word>[^\W_]+(?:(?:['\u2019-]|(?<=\d)\.(?=\d))[^\W_]+)*°?)"
    r"|(?P<stop>[.!?])|[-,;:\n/|&+>()\u2013\u2014\u2192]"
)
_UNITS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {
    **{word: float(value) for value, word in enumerate(_UNITS.split(), 1)},
    **{word: 10.0 * value for value, word in enumerate(_TENS.split(), 2)},
}
_SPELLED = "|".join(_NUMBERS)
NUMBER = rf"(?:\d{{1,6}}(?:[.,]\d{{1,6}})?|\.\d{{1,6}}|(?:{_SPELLED})(?:[-\s](?:{_SPELLED}))?\b)"
_DURATION = re.compile(
    rf"""(?<!\w)
    (?:(?P<for>for\s+)|(?:over|during|lasting|in)\s+)?
    (?:(?:about|around|roughly|exactly|another|like)\s+)?
    (?:(?P<low>\d{{1,6}})(?:-|\s(?:to|or)\s))?
    (?P<number>{NUMBER}|half\sa\b|(?(for)a\b|(?!)))  # "for a second", but not "a second time"
    (?P<half>\sand\sa\shalf)?
    (?:\s(?:more|full|whole))?[-\s]*
    (?P<unit>seconds?|secs?|minutes?|mins?|(?(for)s|(?<![2-9]0)s))  # "in her 60s" is an age
    (?P<late_half>\sand\sa\shalf)?
    (?:[-\s]long)?(?![\w'])""",
    re.VERBOSE | re.IGNORECASE,
)
_LOOP = re.compile(
    r"""(?<![^\W_])
    (?P<denied>(?:no|not|non|don't|doesn't|never|stop|without)[\s_-]+(?:an?\s+)?)?
    (?:(?:(?:in|on|as)\s+(?:an?\s+)?|and\s+|that\s+)?(?:(?:seamless|endless|perfect)(?:ly)?\s+)?
        (?<!the\s)loop(?:s|ed|ing|able)?(?:\s+(?:seamlessly|forever))?(?!\s+(?:the|a?round|over)\b)
    |(?<=[a-z][\s_])(?<!\ba\s)(?<!the\s)cycle(?=[\s_]*(?:$|[,.;]|anim|for\b|of\b)))
    (?![^\W_])""",
    re.VERBOSE | re.IGNORECASE,
)


@dataclass(frozen=True)
class Word:
    text: str  # lower case, or one of MARKS
    start: int  # in Wording.source
    stop: int


@dataclass(frozen=True)
class Duration:
    seconds: float
    position: int  # how many words stand before it


@dataclass(frozen=True)
class Wording:
    source: str  # the prompt, with its durations and loops blanked
    words: tuple[Word, ...]
    durations: tuple[Duration, ...]
    loop: bool | None  # whether it asks for a cycle, if it speaks of one

    def quote(self, positions: Iterable[int]) -> str:
        """The words at these positions as they were typed, on one line."""
        runs = []
        for _, members in groupby(enumerate(sorted(set(positions))), lambda pair: pair[1] - pair[0]):
            run = [self.words[position] for _, position in members]
            runs.append(self.source[run[0].start : run[-1].stop])
        return " ".join(" ".join(runs).split())


def split_words(prompt: str) -> Wording:
    untimed = _blanked(_DURATION, prompt)
    source, loop = _blanked(_LOOP, untimed), _LOOP.search(untimed)
    words: list[Word] = []
    for match in _WORD_OR_MARK.finditer(source):
        if match["word"]:
            words.append(Word(match[0].lower().replace("\u2019", "'").rstrip("°"), *match.span()))
        elif words and words[-1].text not in MARKS:
            words.append(Word("." if match["stop"] else ",", *match.span()))
    if words and words[-1].text in MARKS:
        words.pop()
    durations = (
        Duration(_seconds(match), sum(word.start < match.start() for word in words))
        for match in _DURATION.finditer(prompt)
    )
    return Wording(source, tuple(words), tuple(durations), loop and not loop["denied"])


def passages(wording: Wording) -> list[Wording]:
    """A long prompt in parts that the model can keep in order, cut where a sentence or else a step ends."""
    texts = [word.text for word in wording.words]
    cuts = [at for at in range(PASSAGE // 4, min(PASSAGE, len(texts) - 1)) if texts[at] in _BREAKS]
    if len(texts) <= PASSAGE or not cuts:
        return [wording]
    cut = max(cuts, key=lambda at: (_BREAKS.index(texts[at]), at))
    stop, start = cut - (texts[cut - 1] in MARKS), cut + 1 + (texts[cut + 1] in MARKS)
    earlier = tuple(
        replace(d, position=min(d.position, stop)) for d in wording.durations if d.position <= cut
    )
    later = tuple(
        replace(d, position=max(d.position - start, 0)) for d in wording.durations if d.position > cut
    )
    rest = replace(wording, words=wording.words[start:], durations=later)
    return [replace(wording, words=wording.words[:stop], durations=earlier), *passages(rest)]


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda match: " " * len(match[0]), text)


def read_number(number: str) -> float:
    """The value of lower-case words that match NUMBER. Any other word counts as one."""
    if number[-1].isdecimal():
        return float(number.replace(",", "."))
    return sum(_NUMBERS.get(word, 1.0) for word in re.split(r"[-\s]", number))


def _seconds(match: re.Match[str]) -> float:
    number = match["number"].casefold()
    count = 0.5 if number.startswith("half") else read_number(number)
    if match["low"]:
        count = (float(match["low"]) + count) / 2
    if match["half"] or match["late_half"]:
        count += 0.5
    return count * (60 if match["unit"][0] in "mM" else 1)
