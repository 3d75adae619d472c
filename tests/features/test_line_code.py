"""A gallery is rebuilt only when the version changes, so the code must not change without it."""

import numpy as np
import pytest

from thenar import Palm
from thenar.features import line_code
from thenar.imaging.crop import CROP_SIZE

Y, X = np.indices((CROP_SIZE, CROP_SIZE))
# By a formula, so that no change to the drawn palms or to a library's random numbers moves it.
SKIN = (
    140 + 3 * np.sin(X * Y / 190) + 2 * np.sin((X * X - Y * Y) / 260) - 40 * np.exp(-((X - 60 - Y * Y / 400) ** 2) / 6)
)
PALM = Palm(np.uint8(SKIN * (np.hypot(X - 110, Y - 115) < 100))[None])

GOLDEN = {"lines-6": [78.6, -29.9, 40.0, 25.7, 55.3, 6.1, -20.2, 44.7, 34.1, 46.8, 48.3, -18.3]}


def test_the_line_code_is_as_its_version_says():
    views = line_code.line_code(PALM)["views"][0]
    waves = np.cos(np.arange(1, 4)[:, None] * np.arange(80 * 80) ** 1.2)
    maps = [unpack(view["maps"]).ravel() for view in views for unpack in (line_code.line_maps, line_code.crease_maps)]
    found = [value for plane in maps for value in waves @ np.arcsinh(plane)]
    assert line_code.LINE_CODE.itemsize == 12810
    assert found == pytest.approx(GOLDEN[line_code.VERSION], abs=1.5), (
        "raise line_code.VERSION, and note the new values"
    )
