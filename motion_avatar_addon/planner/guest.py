"""Any other instruct model as the planner. It is shown worked examples, and writes under the same grammar."""

from collections.abc import Callable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache
from inspect import signature
from itertools import takewhile
from pathlib import Path
from typing import Any

import torch
from huggingface_hub import snapshot_download
from tqdm import tqdm
from transformers import AutoModelForCausalLM, AutoTokenizer, DynamicCache

from ..core.errors import CancelledError, MotionAvatarError
from ..core.vocabulary import ACTIONS, BODY_PLAN_OF
from ..runtime.device import device, fast_dtype
from ..runtime.progress import Progress
from ..runtime.store import data_folder
from .answer import ALL, CHANGE, EDITS, OVERALL, WITHOUT, Context, Example, Line
from .form import END, Picker, Speller, answer_words, question_words, spaced
from .model import Planner, Writer
from .wording import Wording, split_words

_FILES = ["*.json", "*.safetensors", "*.model", "*.txt", "*.jinja"]
_END = "#"  # a plain token, since the one that ends a turn differs from model to model
_INSTRUCTION = f"""Read each prompt for an animation as in the examples, copying its own words.
Line 1 is the character, its species and its looks. Then each step and its action, in the order done.
A prompt that opens with a species and actions changes that plan, with these edits: {", ".join(EDITS)}.
Species: {", ".join(BODY_PLAN_OF)}.
Actions: {", ".join(ACTIONS)}.

"""
_DOG, _MAN = Context("dog", ("walk", "jump")), Context("human", ("run", "wave"))
_WORKED_EXAMPLES = (
    Example(
        "an old man in a green coat walks forward, then sits down",
        "an old man",
        looks=("male", "old", "green", "coat"),
        lines=(Line("walk", "walks forward"), Line("sit", "sits down")),
    ),
    Example(
        "slower, and skip the jump",
        "",
        "dog",
        (),
        (Line(verb="slower"), Line(verb="drop", target="jump")),
        (),
        _DOG,
    ),
    Example(
        "a tiger leaps in the jungle", "a tiger", "tiger", (), (Line("jump", "leaps"),), ("in the jungle",)
    ),
    Example("make it a black pony", "a black pony", "horse", ("black", OVERALL), context=_DOG),
    Example(
        "turn left after clapping twice", lines=(Line("clap", "clapping twice"), Line("turn", "turn left"))
    ),
    Example("no hat, and then bow", looks=(WITHOUT, "hat"), lines=(Line("bow", "bow"),), context=_MAN),
    Example("a wooden table"),
    Example(
        "sneak instead of running",
        lines=(Line("sneak", "sneak", verb="instead", target="run"),),
        context=_MAN,
    ),
    Example("thief, dagger stab", "thief", lines=(Line("attack", "dagger stab"),)),
    Example(
        "wave with both hands", lines=(Line(own="with both hands", verb=CHANGE, target="wave"),), context=_MAN
    ),
    Example("now have him dance", lines=(Line("dance", "dance", verb="instead", target=ALL),), context=_MAN),
    Example(
        "a brown owl screeches and flies off",
        "a brown owl",
        "eagle",
        ("brown", OVERALL),
        (Line("roar", "screeches"), Line("fly", "flies off")),
    ),
    Example(
        "a slim girl wearing blue jeans sprints while waving",
        "a slim girl",
        looks=("female", "child", "slim", "blue", "jeans"),
        lines=(Line("run", "sprints", during=Line("wave", "waving")),),
    ),
)


def find_guest(name: str, online: bool, progress: Progress) -> Path:
    """The folder `name`, or the one that the hub's model of that name is downloaded to."""
    if (folder := Path(name).expanduser()).is_dir():
        return folder
    folder = data_folder() / "planners" / name.strip("./\\").replace("/", "--").replace("\\", "--")
    if (complete := folder / ".complete").is_file():
        return folder
    if not online:
        raise MotionAvatarError(
            f"The planner model {name} is no folder here and Blender is offline: "
            "turn on Preferences > System > Allow Online Access, or clear the add-on's preference."
        )

    class Bar(tqdm):  # type: ignore[type-arg,unused-ignore]
        def __init__(self, *arguments: Any, name: str = "", **options: Any) -> None:
            super().__init__(*arguments, **options | {"disable": True})

        def update(self, n: float | None = 1) -> None:
            progress(0.0, f"Downloading {name}")

    try:
        snapshot_download(name, local_dir=folder, allow_patterns=_FILES, tqdm_class=Bar)
    except CancelledError:
        raise
    except Exception as error:  # the hub's client lets its transport's own errors through
        raise MotionAvatarError(
            f"The planner model {name} is no folder, and could not be downloaded: "
            "check its name and the connection."
        ) from error
    complete.touch()
    return folder


@lru_cache(maxsize=1)
def load_guest(folder: Path) -> Planner:
    """Only safetensors are read, and no code that comes with a model is run."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        model = AutoModelForCausalLM.from_pretrained(
            folder, dtype=fast_dtype(), use_safetensors=True, trust_remote_code=False
        )
        return _Guest(model.to(device()).eval(), tokenizer)
    except Exception as error:  # each architecture and each chat template fails in its own way
        raise MotionAvatarError(
            f"{folder} cannot be the planner: it has to hold an instruct model that fits in memory, "
            "with safetensors weights and a chat template."
        ) from error


@dataclass
class _CachedMemory:
    """It forgets nothing, since a cache with a sliding window cannot: its writer must make no guesses."""

    trunk: Any
    cache: DynamicCache

    def feed(self, tokens: Sequence[int], kept: int) -> torch.Tensor:
        # The cache's keyword differs between versions of transformers, and its position between models.
        keyword = "cache" if "cache" in signature(self.trunk.forward).parameters else "past_key_values"
        fresh = torch.tensor([tokens], device=device())
        return self.trunk(fresh, use_cache=True, **{keyword: self.cache}).last_hidden_state[0]


class _Guest:
    def __init__(self, model: Any, tokenizer: Any) -> None:
        def encode(text: str) -> list[int]:
            """After a word, since some tokenizers put a space before whatever comes first."""
            anchor = tokenizer.encode("a", add_special_tokens=False)
            return list(
                tokenizer.encode(f"a{text.replace(END, _END)}", add_special_tokens=False)[len(anchor) :]
            )

        self.speller, self._tokenizer = Speller(encode), tokenizer
        self._trunk, self._head = model.base_model, model.get_output_embeddings().weight
        self._primed = {False: self._prime(None), True: self._prime(_DOG)}  # by whether it is a follow-up

    @torch.inference_mode()
    def writer(self, wording: Wording, context: Context | None, before_pass: Callable[[], None]) -> Picker:
        lead, cache = self._primed[context is not None]
        memory = _CachedMemory(self._trunk, deepcopy(cache))
        return Writer(memory, self._head, self._question(wording, context), before_pass, lead, guesses=0)

    @torch.inference_mode()
    def _prime(self, context: Context | None) -> tuple[list[int], DynamicCache]:
        """The tokens that every question begins with, and their cache: worked examples are fed only once."""
        one, other = (
            self._question(split_words(word), context and Context(word, ())) for word in ("ant", "dog")
        )
        lead = [
            token for token, _ in takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
        ]
        memory = _CachedMemory(self._trunk, DynamicCache(config=self._trunk.config))
        memory.feed(lead, 0)
        return lead, memory.cache

    def _question(self, wording: Wording, context: Context | None) -> list[int]:
        turns = []
        for example in (each for each in _WORKED_EXAMPLES if bool(each.context) == bool(context)):
            turns += [question_words(split_words(example.prompt), example.context), answer_words(example)]
        texts = [
            "".join(map(spaced, words)).replace(END, _END)
            for words in [*turns, question_words(wording, context)]
        ]
        texts[0] = _INSTRUCTION + texts[0]
        messages = [{"role": ("user", "assistant")[at % 2], "content": text} for at, text in enumerate(texts)]
        chat = self._tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=True, enable_thinking=False
        )
        return list(self._tokenizer.encode(chat, add_special_tokens=False))
