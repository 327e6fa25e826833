"""The most that the product takes. These checks load no library, so they can run before any slow work."""

from .errors import MotionAvatarError

LONGEST_PROMPT = 1000  # characters
SHORTEST_CLIP, LONGEST_CLIP = 0.5, 300  # seconds of generated motion
MOST_TAKES = 12  # of one edit
MOST_FILE_FRAMES = 50_000  # in one clip of an animation file
MOST_RIGGED_TRIANGLES = 5_000_000  # in the artist's own character, as its modifiers show it
MOST_MEGAPIXELS = 80  # in the artist's own picture

# Of a generated character: the default, and what can be chosen.
TRIANGLES, FEWEST_TRIANGLES, MOST_TRIANGLES = 20_000, 2_000, 200_000
TEXTURE_SIZE, TEXTURE_SIZES = 1024, (256, 512, 1024, 2048, 4096)


def check_prompt(prompt: str) -> None:
    if len(prompt) > LONGEST_PROMPT:
        raise MotionAvatarError(
            f"The prompt has {len(prompt):,} characters: shorten it to {LONGEST_PROMPT:,}."
        )


def check_seconds(seconds: float) -> None:
    if not SHORTEST_CLIP <= seconds <= LONGEST_CLIP:
        raise MotionAvatarError(
            f"The length has to be from {SHORTEST_CLIP} to {LONGEST_CLIP} seconds, not {seconds:g}."
        )


def check_file_frames(name: str, frames: int) -> None:
    if frames > MOST_FILE_FRAMES:
        raise MotionAvatarError(
            f"The clip {name} has {frames:,} frames: cut it into parts of {MOST_FILE_FRAMES:,} or fewer."
        )


def check_rigged_triangles(triangles: int) -> None:
    if triangles > MOST_RIGGED_TRIANGLES:
        raise MotionAvatarError(
            f"The character has {triangles:,} triangles, and {MOST_RIGGED_TRIANGLES:,} can be rigged: "
            "lower its subdivision in the viewport, or decimate it."
        )


def check_budget(triangles: int, texture_size: int) -> None:
    if not FEWEST_TRIANGLES <= triangles <= MOST_TRIANGLES:
        raise MotionAvatarError(
            f"The budget has to be from {FEWEST_TRIANGLES:,} to {MOST_TRIANGLES:,} triangles, "
            f"not {triangles:,}."
        )
    if texture_size not in TEXTURE_SIZES:
        sizes = ", ".join(map(str, TEXTURE_SIZES))
        raise MotionAvatarError(f"The texture size has to be one of {sizes}, not {texture_size}.")
