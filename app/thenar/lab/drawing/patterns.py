"""What two strangers may have in common: a lamp's bands, a shadow, dirt on the glass, or a design on the skin.

Each family draws another pattern for every seed. A pattern can be laid over any picture of a palm.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import cv2
import numpy as np
from numpy.random import Generator

from thenar.common.arrays import Doubles, Floats, Pixels
from thenar.imaging.geometry import Square
from thenar.lab.drawing.spoiling import to_pixels

_SHEET, _PALM = 512, 200  # pixels across the sheet on which a pattern is drawn, and across the palm square on it
_MIDDLE = _SHEET // 2
_Y, _X = (np.mgrid[:_SHEET, :_SHEET].astype(np.float32) - _MIDDLE) / _PALM
_PLACES = np.dstack([_X, _Y]) * _PALM + _MIDDLE
_LETTERS = list("ABCDEFGHKLMNPRSTUVWXYZ0123456789")


@dataclass(frozen=True, eq=False)
class Pattern:
    cover: Floats  # [_SHEET, _SHEET], from 0 to 1
    depth: float  # the share of the light that full cover takes; a negative one brightens
    slack: float  # in palm widths: how differently it lies on each palm
    bend: float = 0  # the same, of the skin's curve under it

    def over(self, picture: Pixels, roi: Doubles, random: Generator, tint: Doubles | None = None) -> Pixels:
        """The picture with this pattern round its palm square `roi`. A `tint` scales the depth in each colour."""
        palm = Square.spanned(roi.mean(axis=0), roi[1] - roi[0], roi[3] - roi[0])
        zoom, turn, x, y = self.slack * random.uniform(-1, 1, 4)
        corners = np.array([-1 - 1j, 1 - 1j, 1 + 1j]) * (_MIDDLE / _PALM)
        corners = corners * np.exp(np.clip(zoom, -0.05, 0.05) + 1j * np.clip(2 * turn, -0.12, 0.12)) + complex(x, y)
        placed = palm.to_picture(np.column_stack([corners.real, corners.imag])).astype(np.float32)
        placing = cv2.getAffineTransform(np.array([[0, 0], [_SHEET, 0], [_SHEET, _SHEET]], np.float32), placed)
        cover = self.cover
        if self.bend:
            bends = cv2.resize(random.normal(0, self.bend * _PALM, (6, 6, 2)).astype(np.float32), _X.shape)
            cover = np.asarray(cv2.remap(cover, _PLACES + bends, None, cv2.INTER_LINEAR), np.float32)
        taken = self.depth * cv2.warpAffine(cover, placing, picture.shape[1::-1], borderMode=cv2.BORDER_REFLECT)
        if picture.ndim == 3:
            taken = taken[..., None] * (1 if tint is None else tint)
        return to_pixels(picture * (1 - taken))


def lamp(dice: Generator) -> Pattern:
    """A rolling shutter turns a lamp's flicker into bands."""
    wave = np.sin(2 * np.pi * _along(dice.normal(np.pi / 2, 0.4)) / between(dice, 0.08, 0.7)) + dice.uniform(-0.5, 0.5)
    return _in_the_light((1 + np.clip(between(dice, 1, 8) * wave, -1, 1)) / 2, dice, between(dice, 0.04, 0.35))


def blinds(dice: Generator) -> Pattern:
    """The shadows of slats, which bend a little as they follow the palm."""
    across = _along(dice.uniform(0, np.pi)) + dice.uniform(0, 0.02) * _noise(dice, 60)
    slats = (across / between(dice, 0.12, 0.6)) % 1 < dice.uniform(0.15, 0.6)
    return _in_the_light(slats, dice, between(dice, 0.08, 0.45))


def lattice(dice: Generator) -> Pattern:
    """The shadow of a mesh or a fence."""
    heading, spacing, wire = dice.uniform(0, np.pi), between(dice, 0.12, 0.5), dice.uniform(0.08, 0.25)
    first, second = ((_along(heading + turn) / spacing) % 1 < wire for turn in (0, dice.uniform(1, 2)))
    return _in_the_light(first | second, dice, between(dice, 0.06, 0.4))


def leaves(dice: Generator) -> Pattern:
    """Dappled shade."""
    return _in_the_light(_noise(dice, between(dice, 5, 18)) > dice.uniform(0, 1), dice, between(dice, 0.06, 0.4))


def smudges(dice: Generator) -> Pattern:
    """Dust that is out of focus, or a sensor's uneven pixels."""
    blotches = np.clip(0.5 + _noise(dice, between(dice, 1.5, 8)) / 6, 0, 1)
    return _on_the_glass(blotches, dice, between(dice, 0.06, 0.45))


def specks(dice: Generator) -> Pattern:
    """Grit and scratches."""
    sheet = _blank()
    for spot in dice.integers(_SHEET, size=(int(between(dice, 60, 500)), 2)).tolist():
        cv2.circle(sheet, spot, int(dice.integers(1, 6)), dice.uniform(0.3, 1), cv2.FILLED)
    for start in dice.integers(_SHEET, size=(dice.integers(40), 2)):
        cv2.line(sheet, start.tolist(), (start + dice.integers(-_PALM, _PALM, 2)).tolist(), dice.uniform(0.2, 0.6), 2)
    return _on_the_glass(sheet, dice, between(dice, 0.1, 0.6))


def grime(dice: Generator) -> Pattern:
    """Years of all that, on a glass against which the hand is pressed."""
    grit, blotches = specks(dice), smudges(dice)
    uneven = dice.uniform(0, 0.1) * _noise(dice, between(dice, 1.5, 3))  # the sensor's pixels
    cover = np.clip(grit.cover + dice.uniform(0, 0.6) * blotches.cover + uneven + 0.1, 0, 1)
    return Pattern(cover, between(dice, 0.2, 0.9), slack=max(dice.uniform(-0.05, 0.05), 0))


def hairs(dice: Generator) -> Pattern:
    """Hairs and cracks on the glass. Of all patterns, these look most like creases."""
    sheet = _blank()
    for _ in range(dice.integers(5, 25)):
        headings = dice.uniform(0, 2 * np.pi) + np.cumsum(dice.normal(0, dice.uniform(0.1, 0.4), dice.integers(8, 30)))
        path = dice.uniform(100, _SHEET - 100, 2) + 12 * np.cumsum([np.cos(headings), np.sin(headings)], axis=1).T
        cv2.polylines(sheet, [path.astype(np.int32)], False, dice.uniform(0.5, 1), int(dice.integers(2, 5)))
    return _on_the_glass(sheet, dice, between(dice, 0.08, 0.5) * dice.choice([1, 1, -0.6]))


def doodle(dice: Generator) -> Pattern:
    """Arcs, ruled lines and letters."""
    sheet, pen, reach = _blank(), int(dice.integers(2, 9)), int(_PALM * dice.uniform(0.3, 0.75))
    for kind in dice.choice(3, dice.integers(6, 30), p=dice.dirichlet(np.full(3, 0.5))):
        start, end = (_MIDDLE + dice.integers(-reach, reach, (2, 2))).tolist()
        if kind == 0:
            cv2.ellipse(
                sheet, start, dice.integers(5, 2 * reach // 3, 2).tolist(), end[0], 0, 150 + end[1] % 210, 1, pen
            )
        elif kind == 1:
            cv2.line(sheet, start, end, 1, pen)
        else:
            sheet = np.maximum(sheet, _written([str(dice.choice(_LETTERS))], start, reach / 60, pen))
    return _on_the_skin(sheet, dice)


def henna(dice: Generator) -> Pattern:
    """A rosette of rings and petals."""
    sheet, pen, radius = _blank(), int(dice.integers(2, 6)), _PALM * dice.uniform(0.35, 0.75)
    for ring in dice.uniform(0.05, 1, dice.integers(2, 7)):
        cv2.circle(sheet, (_MIDDLE, _MIDDLE), int(ring * radius), 1, pen)
    for _ in range(dice.integers(1, 3)):
        out, axes = radius * dice.uniform(0.4, 0.85), (radius * dice.uniform(0.08, (0.4, 0.2))).astype(int).tolist()
        for turn in np.linspace(0, 2 * np.pi, dice.integers(6, 16), endpoint=False):
            centre = int(_MIDDLE + out * np.cos(turn)), int(_MIDDLE + out * np.sin(turn))
            cv2.ellipse(sheet, centre, axes, np.degrees(turn), 0, 360, 1, pen)
    return _on_the_skin(sheet, dice)


def stamp(dice: Generator) -> Pattern:
    """A few words in a frame, as at the door of a club."""
    pen, half = int(dice.integers(2, 6)), int(_PALM * dice.uniform(0.25, 0.5))
    words = ["".join(dice.choice(_LETTERS, 5)) for _ in range(dice.integers(2, 4))]
    sheet = _written(words, (_MIDDLE - int(0.85 * half), _MIDDLE - half // 3), half / 58, pen)
    cv2.rectangle(sheet, (_MIDDLE - half,) * 2, (_MIDDLE + half,) * 2, 1, pen)
    return _on_the_skin(sheet, dice)


def vines(dice: Generator) -> Pattern:
    """Winding lines over the whole hand, as in bridal henna."""
    field = _noise(dice, between(dice, 9, 30))
    slope = np.hypot(*np.gradient(field)) + 1e-6
    return _on_the_skin(abs(field - dice.uniform(0, 0.8)) / slope < dice.uniform(1, 3), dice)


def glove(dice: Generator) -> Pattern:
    """The print of a thin one: patches, dots or short strokes all over."""
    field = cv2.resize(_noise(dice, between(dice, 2, 10))[: int(_SHEET / dice.uniform(1, 3))], _X.shape)
    patches = (field.T if dice.random() < 0.5 else field) > dice.uniform(0, 1.5)
    return replace(_on_the_skin(patches, dice), depth=between(dice, 0.25, 0.7))


FAMILIES: list[Callable[[Generator], Pattern]] = [
    *(lamp, blinds, lattice, leaves, smudges, specks, grime, hairs, doodle, henna, stamp, vines, glove)
]


def _in_the_light(cover: np.ndarray, dice: Generator, depth: float) -> Pattern:
    return Pattern(_softened(cover, dice.uniform(1, 4)), depth, 0.2, _bend(dice))


def _on_the_glass(cover: np.ndarray, dice: Generator, depth: float) -> Pattern:
    """A contact scanner leaves the hand almost no room to move."""
    return Pattern(_softened(cover, dice.uniform(0.8, 2)), depth, slack=between(dice, 0.02, 0.3))


def _on_the_skin(cover: np.ndarray, dice: Generator) -> Pattern:
    return Pattern(_softened(cover, dice.uniform(0.8, 2.2)), between(dice, 0.05, 0.7), 0.05, _bend(dice))


def _bend(dice: Generator) -> float:
    return max(dice.uniform(-0.02, 0.025), 0)


def _written(lines: list[str], start: tuple[int, int], size: float, pen: int) -> Floats:
    sheet = np.zeros((_SHEET, _SHEET), np.uint8)
    for number, line in enumerate(lines):
        cv2.putText(
            sheet, line, (start[0], start[1] + int(30 * size * number)), cv2.FONT_HERSHEY_SIMPLEX, size, 255, pen
        )
    return np.asarray(sheet / 255, np.float32)


def _noise(dice: Generator, grain: float) -> Floats:
    """Of unit strength, and smooth over `grain` pixels."""
    knots = int(_SHEET / grain * 1.5)
    field = cv2.resize(_softened(dice.normal(size=(knots, knots)), 1.5), _X.shape, interpolation=cv2.INTER_CUBIC)
    return np.asarray(field / field.std(), np.float32)


def _along(heading: float) -> Floats:
    return _X * np.float32(np.cos(heading)) + _Y * np.float32(np.sin(heading))


def between(dice: Generator, least: float, most: float) -> float:
    """Evenly on a scale of ratios."""
    return float(least * (most / least) ** dice.random())


def _softened(cover: np.ndarray, reach: float) -> Floats:
    return np.asarray(cv2.GaussianBlur(cover.astype(np.float32), (0, 0), reach), np.float32)


def _blank() -> Floats:
    return np.zeros((_SHEET, _SHEET), np.float32)
