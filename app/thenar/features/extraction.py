"""All that is made from a crop: a template to enrol, or a probe to search with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from thenar.common.arrays import Codes, Floats
from thenar.features import line_code
from thenar.features.methods import Method, MethodName, load_method
from thenar.imaging.crop import CLOSE, CLOSE_SIZE, CORE, CORE_SIZE, filled
from thenar.imaging.palm import Palm

# HOG forgives only a few pixels, so a crop that lies differently from the enrolled ones is tried in other framings.
# Each is (right, down), in crop pixels. Turned and zoomed framings add next to nothing.
_CORNERS = ((-9, -9), (-9, 9), (9, -9), (9, 9))
_SIDES = ((-9, 0), (9, 0), (0, -9), (0, 9))
_FAR = ((-18, 0), (18, 0), (0, -18), (0, 18))
_RIM = 18  # the longest shift


@dataclass(frozen=True, eq=False)
class Template:
    hidden: Floats  # [HIDDEN_NODES], this sample's row of RELM's matrix H
    lines: Codes  # [bands] of LINE_CODE


@dataclass(frozen=True, eq=False)
class Probe:
    """A palm with its features."""

    hidden: Floats
    views: line_code.Views
    palm: Palm
    method: Method

    @cached_property
    def lines(self) -> Codes:
        return self.views.packed()

    @property
    def template(self) -> Template:
        return Template(self.hidden, self.lines)

    def reframed(self, *, finely: bool) -> Floats:
        """Hidden vectors [framings, HIDDEN_NODES] of the palm square, shifted.

        A hand whose side is known may be a mirror image. One that was not placed by its joints may lie far off.
        """
        rim = _RIM - (CLOSE_SIZE - CORE_SIZE) // 2
        bands = np.pad([filled(band[CLOSE]) for band in self.palm.crop], ((0, 0), (rim, rim), (rim, rim)), "edge")
        further = _SIDES if self.palm.hand else (*_SIDES, *_FAR)
        squares = [_framed(bands, *shift) for shift in (*_CORNERS, *(further if finely else ()))]
        mirrored = [_framed(bands, 0, 0)[..., ::-1]] if self.palm.hand else []
        return self.method.hidden(np.stack(squares + mirrored))


class Extractor:
    """Makes a gallery's features. Those of extractors with different versions must never meet."""

    def __init__(self, method: MethodName | Method = "hog-sgf", encoder: Path | None = None) -> None:
        self._method = load_method(method, encoder) if isinstance(method, str) else method
        self.version = f"{self._method.version}+{line_code.VERSION}"

    def probe(self, palm: Palm) -> Probe:
        squares = np.stack([filled(band[CORE]) for band in palm.crop])
        return Probe(self._method.hidden(squares[None])[0], line_code.Views.of(palm), palm, self._method)


def _framed(bands: Floats, right: int, down: int) -> Floats:
    top, left = _RIM - down, _RIM - right
    return bands[:, top : top + CORE_SIZE, left : left + CORE_SIZE]
