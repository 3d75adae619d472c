"""All that is made from a crop: a template to enrol, or a probe to search with."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from thenar.arrays import Codes, Floats
from thenar.features import line_code
from thenar.features.methods import Method, MethodName, load_method
from thenar.imaging.crop import CORE, CORE_SIZE, CROP_SIZE, MARGIN, filled
from thenar.imaging.palm import Palm

# HOG forgives only a few pixels, so a crop that lies differently from the enrolled ones is tried in other framings.
# Each is (right, down, degrees, zoom), in crop pixels.
_FRAMINGS = (
    *((x, y, 0, 1) for x in (-9, 0, 9) for y in (-9, 0, 9) if x or y),
    *((x, y, 0, 1) for x, y in ((-18, 0), (18, 0), (0, -18), (0, 18))),
    (0, 0, -9, 1),
    (0, 0, 9, 1),
    (0, 0, 0, 0.87),
    (0, 0, 0, 1.15),
)


@dataclass(frozen=True, eq=False)
class Template:
    hidden: Floats  # [HIDDEN_NODES], this sample's row of RELM's matrix H
    lines: Codes  # [bands] of LINE_CODE


@dataclass(frozen=True, eq=False)
class Probe(Template):
    """A palm with its features."""

    palm: Palm
    method: Method

    def reframed(self) -> Floats:
        """Hidden vectors [framings, HIDDEN_NODES] of the palm square shifted, turned and zoomed."""
        bands = [filled(band) for band in self.palm.crop]
        return self.method.hidden(np.array([[_framed(band, *way) for band in bands] for way in _FRAMINGS]))


class Extractor:
    """Makes a gallery's features. Those of extractors with different versions must never meet."""

    def __init__(self, method: MethodName | Method = "hog-sgf", encoder: Path | None = None) -> None:
        self._method = load_method(method, encoder) if isinstance(method, str) else method
        self.version = f"{self._method.version}+{line_code.VERSION}"

    def probe(self, palm: Palm) -> Probe:
        squares = np.stack([filled(band)[CORE] for band in palm.crop])
        return Probe(self._method.hidden(squares[None])[0], line_code.line_code(palm), palm, self._method)


def _framed(band: Floats, right: float, down: float, degrees: float, zoom: float) -> Floats:
    centre = (CROP_SIZE - 1) / 2
    shift = np.array([[0, 0, right - MARGIN], [0, 0, down - MARGIN]])
    framing = cv2.getRotationMatrix2D((centre, centre), degrees, zoom) + shift
    return np.asarray(cv2.warpAffine(band, framing, (CORE_SIZE, CORE_SIZE), borderMode=cv2.BORDER_REPLICATE))
