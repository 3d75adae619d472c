"""All that is made from a crop: a template to enrol, or a probe to search with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from thenar.arrays import Codes, Floats, Pixels
from thenar.features import line_code
from thenar.features.methods import Method, MethodName, load_method
from thenar.imaging.crop import CORE, CORE_SIZE, CROP_SIZE, MARGIN, filled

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


@dataclass(frozen=True)
class Template:
    hidden: Floats  # [HIDDEN_NODES], this sample's row of RELM's matrix H
    lines: Codes  # [bands] of LINE_CODE


class Probe:
    """A crop [bands, size, size] and its features, each made when first needed."""

    def __init__(self, crop: Pixels, place: Floats, method: Method) -> None:
        self._crop = crop
        self._place = place
        self._method = method

    @cached_property
    def lines(self) -> Codes:
        return line_code.line_code(self._crop, self._place)

    @cached_property
    def template(self) -> Template:
        return Template(self._method.hidden(self._filled[None][CORE])[0], self.lines)

    @cached_property
    def reframed(self) -> Floats:
        """Hidden vectors [framings, HIDDEN_NODES] of the palm square shifted, turned and zoomed."""
        return self._method.hidden(np.array([[_framed(band, *way) for band in self._filled] for way in _FRAMINGS]))

    @cached_property
    def _filled(self) -> Floats:
        return np.stack([filled(band) for band in self._crop])


class Extractor:
    """Makes a gallery's features. Those of extractors with different versions must never meet."""

    def __init__(self, method: MethodName | Method = "hog-sgf", encoder: Path | None = None) -> None:
        self._method = load_method(method, encoder) if isinstance(method, str) else method
        self.version = f"{self._method.version}+{line_code.VERSION}"

    def template(self, crop: Pixels, place: Floats) -> Template:
        return self.probe(crop, place).template

    def probe(self, crop: Pixels, place: Floats) -> Probe:
        return Probe(crop, place, self._method)


def _framed(band: Floats, right: float, down: float, degrees: float, zoom: float) -> Floats:
    centre = (CROP_SIZE - 1) / 2
    shift = np.array([[0, 0, right - MARGIN], [0, 0, down - MARGIN]])
    framing = cv2.getRotationMatrix2D((centre, centre), degrees, zoom) + shift
    return np.asarray(cv2.warpAffine(band, framing, (CORE_SIZE, CORE_SIZE), borderMode=cv2.BORDER_REPLICATE))
