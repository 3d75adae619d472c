"""All that is made from a crop: a template to enrol, or a probe to search with."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from thenar.arrays import Codes, Floats, Pixels
from thenar.features import line_code
from thenar.features.line_code import LINE_CODE, LINE_SHAPE
from thenar.features.methods import Method, MethodName, load_method
from thenar.imaging.crop import CORE, WHOLE_PICTURE, filled

__all__ = ["LINE_CODE", "LINE_SHAPE", "Extractor", "Probe", "Template"]


@dataclass(frozen=True)
class Template:
    hidden: Floats  # [HIDDEN_NODES], this sample's row of RELM's matrix H
    lines: Codes  # [bands, *LINE_SHAPE]


class Probe:
    def __init__(self, crop: Pixels, place: Floats, method: Method) -> None:
        self._place = place
        self._crop = crop
        self._method = method

    @cached_property
    def lines(self) -> Codes:
        return np.array([(line_code.line_code(band), self._place) for band in self._crop], LINE_CODE)

    @cached_property
    def template(self) -> Template:
        squares = np.stack([filled(band)[CORE] for band in self._crop])
        return Template(self._method.hidden(squares[None])[0], self.lines)


class Extractor:
    def __init__(self, method: MethodName = "hog-sgf", encoder: Path | None = None) -> None:
        self._method = load_method(method, encoder)
        self.version = f"{self._method.version}+{line_code.VERSION}"

    def template(self, crop: Pixels, place: Floats = WHOLE_PICTURE) -> Template:
        return self.probe(crop, place).template

    def probe(self, crop: Pixels, place: Floats = WHOLE_PICTURE) -> Probe:
        return Probe(crop, place, self._method)
