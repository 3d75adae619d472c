import numpy as np

from thenar.features.line_code import CLOSE, whitened
from thenar.features.spectra import from_spectra, local_spectra
from thenar.imaging.creases import creases_of
from thenar.imaging.crop import UNSEEN, widened
from thenar.lab.drawing.palm import draw_palm


def line_map(band):
    return whitened(creases_of(band, CLOSE.span).map, CLOSE)


def test_spectra_add_up_to_the_picture_again():
    picture = np.random.default_rng(0).normal(size=(48, 48)).astype(np.float32)
    np.testing.assert_allclose(from_spectra(local_spectra(picture)), picture[8:-8, 8:-8], atol=1e-5)


def test_the_line_map_ignores_the_light():
    palm = draw_palm(1)
    shaded = np.rint(palm * np.linspace(0.4, 0.9, 128)).astype(np.uint8)
    maps = [line_map(widened(picture[None])[0]).ravel() for picture in (palm, shaded)]
    assert np.corrcoef([each[np.all(maps, axis=0)] for each in maps])[0, 1] > 0.94  # a deep crease may be masked in one


def test_the_line_map_is_empty_where_nothing_was_seen():
    crop = widened(draw_palm(1)[None])[0]
    crop[:, :112] = UNSEEN
    assert not line_map(crop)[:, :41].any()
    assert line_map(crop)[12:-12, 44:-12].astype(bool).mean() > 0.95
    assert not line_map(np.zeros_like(crop)).any()
