"""The paper's captions: a vision-language model describes frames, and a language model rewrites that.

Small models mostly guess, so a caption is kept only where it agrees with the clip's label and measurements.
"""

import json
import re
from collections.abc import Callable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from ...core.errors import ModelMissingError
from ...core.files import replacing
from ...motion.animal.features import ANIMAL
from ...runtime.progress import SILENT, Progress
from .captions import actions_in
from .dataset import DESCRIBED_FILE, ZooClip, load_zoo
from .sketch import sketch

VISION_MODEL, LANGUAGE_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = (
    "These four frames, in order, show a simple 3D figure of a {species} in motion. "
    "What is the {species} doing? Answer in one short sentence."
)
REWRITES = (
    ("This is a dog. In the frames, it appears to be running across a grid.", "A dog runs."),
    ("This is a crow. Lowering its head and slowly eating from the floor.", "A crow eats slowly."),
)
CLAIMS = {  # what a caption may say only if the label does
    "left": "left",
    "right": "right",
    "slow": r"slow\w*",
    "fast": "fast|quick(ly)?|rapid(ly)?",
    "backwards": "backwards?",
    "sideways": "sideways",
}
PIXELS, MOST_TOKENS, MOST_WORDS = 256, 32, 14

Speaker = Callable[[list[dict[str, Any]]], str]


def describe_zoo(
    folder: Path,
    count: int,
    vision_model: str = VISION_MODEL,
    language_model: str = LANGUAGE_MODEL,
    progress: Progress = SILENT,
) -> str:
    """Describe `count` training clips of the data set in `folder`, and say how many captions were kept.

    A model is a name on Hugging Face or a folder. Clips that are described already are not done again.
    """
    zoo, path = load_zoo(folder), folder / DESCRIBED_FILE
    clips = [clip for clip in zoo.clips if clip.split == "train" and len(clip.actions) == 1]
    clips = [clips[place] for place in np.random.default_rng(0).permutation(len(clips))[:count]]
    done = json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}
    if waiting := [clip for clip in clips if clip.name not in done]:
        look, write = _speaker(vision_model, sees=True), _speaker(language_model, sees=False)
    for number, clip in enumerate(waiting):
        progress(number / len(waiting), "Describing clips")
        motion = ANIMAL.decode(zoo.motion(clip), zoo.skeleton(clip))
        frames = sketch(motion, [clip.frames * eighth // 8 for eighth in (0, 2, 3, 5)], PIXELS)
        question = {"type": "text", "text": QUESTION.format(species=clip.species)}
        seen = look([{"role": "user", "content": [{"type": "image", "image": _square(frames)}, question]}])
        rewritten = write(_rewriting(seen, clip.species))
        done[clip.name] = {"seen": seen, "rewritten": rewritten, "kept": agreeing(rewritten, clip)}
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(done, indent=1), encoding="utf-8")
    kept = sum(bool(done[clip.name]["kept"]) for clip in clips)
    return f"Kept {kept} of {len(clips)} captions by the vision-language model; all are in {path}."


def agreeing(sentence: str, clip: ZooClip) -> str | None:
    """The sentence without its subject, if it names the clip's action and claims nothing untrue of it."""
    subject = rf"(?:it|(?:an?|the) (?:{re.escape(clip.species)}|animal))"
    found = re.fullmatch(rf"{subject} ([a-z, ]+)\.?", sentence.strip().lower().replace("it's", "it is"))
    if not found or len(found[1].split()) > MOST_WORDS or re.search(r"\b(not|never|no)\b", found[1]):
        return None
    text, facts = found[1], clip.label.split()
    if any(re.search(rf"\b({pattern})\b", text) and claim not in facts for claim, pattern in CLAIMS.items()):
        return None
    return text if actions_in(text) == set(clip.actions) else None


def _rewriting(description: str, species: str) -> list[dict[str, Any]]:
    turns = [*chain.from_iterable(REWRITES), f"This is a {species}. {description}"]
    return [
        {"role": "assistant", "content": text}
        if place % 2
        else {"role": "user", "content": f"Rewrite as a short caption of the animal's motion: {text}"}
        for place, text in enumerate(turns)
    ]


def _square(frames: list[Any]) -> Any:
    sheet = frames[0].convert("RGB").resize((2 * PIXELS, 2 * PIXELS))
    for place, frame in enumerate(frames):
        sheet.paste(frame, (place % 2 * PIXELS, place // 2 * PIXELS))
    return sheet


def _speaker(name: str, sees: bool) -> Speaker:
    """The model's greedy answer to a chat."""
    from transformers import AutoModelForCausalLM, AutoModelForImageTextToText, AutoProcessor, AutoTokenizer

    from ...runtime.device import device, fast_dtype

    try:
        reader: Any = (
            AutoProcessor.from_pretrained(name, do_image_splitting=False)
            if sees
            else AutoTokenizer.from_pretrained(name)
        )
        kind: Any = AutoModelForImageTextToText if sees else AutoModelForCausalLM
        model = kind.from_pretrained(name, dtype=fast_dtype(), use_safetensors=True).to(device())
    except (OSError, ValueError, ImportError) as error:
        raise ModelMissingError(f"The model {name} could not be loaded: {error}") from error

    def answer(chat: list[dict[str, Any]]) -> str:
        inputs = reader.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
        ).to(device())
        tokens = model.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False)
        return reader.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()

    return answer
