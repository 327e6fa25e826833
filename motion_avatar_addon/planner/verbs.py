"""The regular forms of English verbs."""

import re

_DOUBLES_ITS_END = re.compile(
    r"(?:^|^drop)(?:[^aeiou]|qu)*[aeiou][^aeiouwxy]$|^(?:patrol|sidestep|backflip|uppercut)$"
)
_ENDS_IN_Y = re.compile(r"[^aeiou]y$")


def present(verb: str) -> str:
    if verb == "have":
        return "has"
    if _ENDS_IN_Y.search(verb):
        return verb[:-1] + "ies"
    return verb + ("es" if re.search(r"(?:s|sh|ch|x|z|[dg]o)$", verb) else "s")


def past(verb: str) -> str:
    return verb[:-1] + "ied" if _ENDS_IN_Y.search(verb) else _stem(verb).removesuffix("e") + "ed"


def gerund(verb: str) -> str:
    return verb[:-2] + "ying" if verb.endswith("ie") else _stem(verb) + "ing"


def _stem(verb: str) -> str:
    return verb + verb[-1] if _DOUBLES_ITS_END.search(verb) else re.sub(r"(?<![eo])e$", "", verb)
