"""A garment's cut, as garments.json gives it, and what it becomes on a body."""

from dataclasses import dataclass
from functools import cached_property

from ...core.arrays import Floats
from ..assets import table
from . import patterns
from .atlas import Piece
from .body import Body
from .patterns import WAIST, Region
from .surface import Field, Surface


@dataclass(frozen=True)
class Garment:
    """Heights and lengths are metres on the neutral body."""

    hem: float
    waist: float | None = None  # its top edge, where it does not hang from the shoulders
    sleeve: float = 0.0
    bell: float = 0.0  # the sleeve's extra radius at the wrist
    neck: tuple[float, ...] = ()  # see patterns.neckline
    opening: tuple[float, ...] = ()  # see patterns.opening
    flare: float = 0.0  # over 0, it is a skirt below the waist, with this much extra radius at the hem
    flutes: float = 0.0  # the depth of the skirt's folds
    marks: tuple[str, ...] = ()  # see fabric.MARKS
    trims: tuple[str, ...] = ()  # see trims.TRIMS

    @cached_property
    def region(self) -> Region:
        fields = [patterns.above(self.hem)]
        if self.waist is not None:
            return Region((*fields, patterns.below(self.waist)))
        fields += [
            patterns.neckline(*self.neck),
            patterns.sleeve(self.sleeve) if self.sleeve else patterns.armhole,
        ]
        return Region((*fields, patterns.opening(*self.opening)) if self.opening else tuple(fields))


GARMENTS = {  # from the innermost to the outermost
    name: Garment(**{key: tuple(value) if isinstance(value, list) else value for key, value in row.items()})  # type: ignore[arg-type]
    for name, row in table("garments").items()
}


@dataclass(frozen=True)
class Fitting:
    body: Body
    form: Surface  # the loose form, at this garment's distance from the skin
    garment: Garment
    colour: Floats
    collar_lift: float  # room under its collar for a garment pulled on over it

    @cached_property
    def panel(self) -> Surface:
        """The part of the form that the garment is cut from."""
        panel = self.form.cut(*self.garment.region.fields)
        return panel.cut(patterns.above(WAIST)) if self.garment.flare else panel


@dataclass(frozen=True)
class Layer:
    pieces: list[Piece]
    covers: Field  # on the neutral body
    hides: Field  # the part of that in which whatever lies beneath is removed
