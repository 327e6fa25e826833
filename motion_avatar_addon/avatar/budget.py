"""How heavy a generated mesh may be. The sidebar reads this before any library is loaded."""

from ..core.errors import MotionAvatarError

TRIANGLES, FEWEST_TRIANGLES, MOST_TRIANGLES = 20_000, 2_000, 200_000
TEXTURE_SIZE, TEXTURE_SIZES = 1024, (256, 512, 1024, 2048, 4096)


def check_budget(triangles: int, texture_size: int) -> None:
    if not FEWEST_TRIANGLES <= triangles <= MOST_TRIANGLES:
        raise MotionAvatarError(
            f"The budget has to be from {FEWEST_TRIANGLES:,} to {MOST_TRIANGLES:,} triangles, "
            f"not {triangles:,}."
        )
    if texture_size not in TEXTURE_SIZES:
        sizes = ", ".join(map(str, TEXTURE_SIZES))
        raise MotionAvatarError(f"The texture size has to be one of {sizes}, not {texture_size}.")
