"""The data sheet that is written beside a data set."""

from collections import Counter
from collections.abc import Iterable, Sequence

from ...core.vocabulary import BODY_PLAN_OF
from ...motion.layout import FPS
from .dataset import SPLITS, Zoo, ZooClip
from .sources import Source
from .takes import SYNTHESISER

COLUMNS = ("body plan", "species", "source clips", "distinct", "clips", "synthetic", *SPLITS, "artists' test")


def data_sheet(
    zoo: Zoo,
    sources: Sequence[Source],
    splits: dict[str, str],
    skipped: dict[str, str],
    dropped: Counter[str],
) -> str:
    """As Markdown."""
    clips = zoo.clips
    by_plan = {
        plan: [c for c in clips if c.body_plan == plan] for plan in dict.fromkeys(c.body_plan for c in clips)
    }
    rows = [
        _row(plan, own, [source for source in sources if BODY_PLAN_OF[source.species] == plan])
        for plan, own in by_plan.items()
    ]
    captions = [text for clip in clips for text in clip.captions]
    hours = sum(clip.frames for clip in clips) / FPS / 3600
    sections: dict[str, Sequence[tuple[str, object]]] = {
        "Clips made with each method": Counter(
            method for clip in clips for method in clip.methods
        ).most_common(),
        "Attempts that the review dropped": dropped.most_common(),
        "Groups kept from training": [
            (group, split) for group, split in sorted(splits.items()) if split != "train"
        ],
        "Skipped": sorted(skipped.items()),
        "Credits, with their clips": sorted(
            Counter(source.credit for source in sources if source.credit).items()
        ),
    }
    lines = [
        "# Animal motion data set\n",
        f"{len(captions):,} text-motion pairs: {len(clips):,} clips, "
        f"{hours:.1f} hours, {len(set(captions)):,} distinct captions.\n",
        *map(_line, (COLUMNS, ["---"] * len(COLUMNS), *rows, _row("all", clips, sources))),
        "\nClips of one pack with the same name count as one distinct clip. "
        "A clip is synthetic if any of it is the synthesiser's.",
    ]
    for title, entries in sections.items():
        if entries:
            lines += [f"\n## {title}\n", *(f"- {_quoted(name)}: {_quoted(value)}" for name, value in entries)]
    return "\n".join(lines) + "\n"


def _row(title: str, clips: Sequence[ZooClip], sources: Sequence[Source]) -> list[object]:
    distinct = {(source.group, source.name.rpartition(": ")[2].lower()) for source in sources}
    return [
        title,
        len({clip.species for clip in clips}),
        len(sources),
        len(distinct),
        len(clips),
        f"{sum(SYNTHESISER in clip.sources for clip in clips) / max(len(clips), 1):.0%}",
        *(sum(clip.split == split for clip in clips) for split in SPLITS),
        sum(clip.artist and clip.split == "test" for clip in clips),
    ]


def _line(cells: Iterable[object]) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _quoted(value: object) -> str:
    """Markdown shows a file's name as it is, whatever is in it."""
    return "".join(
        f"\\{letter}" if letter in "\\`<[" else letter for letter in str(value) if letter.isprintable()
    )
