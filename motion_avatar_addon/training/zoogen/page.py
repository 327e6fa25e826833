"""A page of previews, on which a person ticks the clips to reject."""

import base64
import html
import io
from collections.abc import Sequence
from pathlib import Path
from string import Template

import numpy as np

from ...core.arrays import Floats
from ...core.files import replacing
from ...core.skeleton import Skeleton
from ...motion.animal.features import ANIMAL
from ...motion.layout import FPS
from ...runtime.progress import Progress
from .dataset import Zoo, read_rejected, with_subject
from .sketch import sketch
from .sources import Source

PAGE_FILE = "review.html"
SHOWN_FPS, PIXELS, MOST_FRAMES = 10, 144, 160


def write_page(
    zoo: Zoo, sources: Sequence[Source], skipped: dict[str, str], out: Path, progress: Progress
) -> None:
    """Every artist's clip, and one of the data set's for each body plan and action."""
    shuffled = (zoo.clips[place] for place in np.random.default_rng(0).permutation(len(zoo.clips)))
    sample = {(clip.body_plan, clip.actions[0]): clip for clip in shuffled}
    shown = [(s.name, f"{s.species}: {s.deed.label}", s.features, s.skeleton) for s in sources]
    shown += [
        (clip.name, with_subject(clip.species, clip.captions[0]), zoo.motion(clip), zoo.skeleton(clip))
        for _, clip in sorted(sample.items())
    ]
    cards = []
    for done, card in enumerate(shown):
        progress(done / len(shown), "Drawing previews")
        cards.append(_card(*card))
    page = Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8")).substitute(
        sources="\n".join(cards[: len(sources)]),
        samples="\n".join(cards[len(sources) :]),
        rejected="\n".join(f"<li>{_box(name, True)}</li>" for name in sorted(read_rejected(out))),
        skipped="\n".join(
            f"<li>{html.escape(f'{name}: {why}')}</li>" for name, why in sorted(skipped.items())
        ),
    )
    with replacing(out / PAGE_FILE) as scratch:
        scratch.write_text(page, encoding="utf-8", errors="replace")


def _card(name: str, text: str, features: Floats, skeleton: Skeleton) -> str:
    clip = ANIMAL.decode(features[:MOST_FRAMES], skeleton)
    first, *rest = sketch(clip, list(range(0, len(clip), FPS // SHOWN_FPS)), PIXELS)
    gif = io.BytesIO()
    first.save(
        gif, "GIF", save_all=True, append_images=rest, duration=1000 // SHOWN_FPS, loop=0, optimize=False
    )
    picture = f'<img alt="" src="data:image/gif;base64,{base64.b64encode(gif.getvalue()).decode()}">'
    return f"<figure>{picture}<figcaption>{html.escape(text)}{_box(name, False)}</figcaption></figure>"


def _box(name: str, ticked: bool) -> str:
    name = html.escape(name)
    return f'<label><input type="checkbox" value="{name}"{" checked" * ticked}> {name}</label>'
