import numpy as np

from thenar.features.line_code import line_map
from thenar.features.waves import from_waves, to_waves
from thenar.imaging.crop import UNSEEN, with_margin
from thenar.lab.drawing.palm import draw_palm


def test_waves_add_up_to_the_picture_again():
    picture = np.random.default_rng(0).normal(size=(48, 48)).astype(np.float32)
    np.testing.assert_allclose(from_waves(to_waves(picture)), picture[8:-8, 8:-8], atol=1e-5)


def test_the_line_map_ignores_the_light():
    palm = draw_palm(1)
    shaded = np.rint(palm * np.linspace(0.4, 0.9, 128)).astype(np.uint8)
    maps = [line_map(with_margin(picture)).ravel() for picture in (palm, shaded)]
    assert np.corrcoef(maps)[0, 1] > 0.95


def test_the_line_map_is_empty_where_nothing_was_seen():
    crop = with_margin(draw_palm(1))
    crop[:, :80] = UNSEEN
    assert not line_map(crop)[:, :42].any()
    assert line_map(crop)[12:-12, 44:-12].all()
    assert not line_map(np.zeros_like(crop)).any()
