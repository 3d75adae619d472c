"""Whether a crop holds enough of a palm's texture to be matched, and how much.

The comparison draws its evidence from waves 6 to 25 pixels long. Quality is the share of those that stand above the
picture's noise, over the part of the palm that shows anything. Only when that is too little do we ask for the cause.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from scipy import fft

from thenar.arrays import Doubles, Floats, Pixels
from thenar.imaging.crop import CORE, CORE_SIZE, UNSEEN, filled

# Limits past which a real palm hardly ever matches.
_LEAST_QUALITY = 0.12
_LEAST_SEEN = 0.4  # of the palm square
_LEAST_BREADTH = 0.62  # of its width: with a valley out of the picture, the square is misplaced
_LEAST_VARIED = 0.25  # of the palm square: neither unseen, burnt out nor perfectly flat
_LEAST_SIDE = 30  # pixels across the palm in the picture

ENROLMENT_QUALITY = 0.2  # a poor sample would lock its owner out for good
SOUND_QUALITY = 0.3  # from here on, a failure to match is not the picture's fault

# What tells skin from patterns.
_MOST_REGULAR = 8.0  # mean over typical power of waves of one length: 1 in noise, huge in stripes and grids
_LEAST_FALL = 3.0  # power of long over short waves: 1 in noise, about 25 in skin
_LEAST_SPREAD = 1.1  # grey levels; a compressed picture of a blank wall has less

# Signs of each cause.
_SMALL_SIDE = 48
_DARK = 28  # the palm's mean level
_WHITE = 250  # levels from here on are burnt out
_MUCH_GLARE = 0.25  # of the palm square
_SHADING = 30.0  # times the noise in long waves: a blurred palm keeps these, and a blank picture has none

_LEAST_NOISE = 0.3  # in grey levels squared: rounding, and what compression leaves
_CLEAR = 1.5  # times the noise, at which a wave counts half

_FREQUENCY = np.hypot(fft.fftfreq(CORE_SIZE)[:, None], fft.rfftfreq(CORE_SIZE)).ravel()  # cycles a pixel
_RING = np.minimum(_FREQUENCY * 50, 20).astype(np.intp)  # each 0.02 wide; the last holds all finer waves
_RING_SIZES = np.bincount(_RING)
_LONG, _SHORT, _USED = np.s_[1:3], np.s_[5:8], np.s_[2:9]
_TAPER = np.outer(*[np.hanning(CORE_SIZE)] * 2).astype(np.float32)
_TAPER /= np.linalg.norm(_TAPER)


@dataclass(frozen=True)
class Quality:
    figure: float  # 0 to 1
    fault: str | None  # the code of the refusal, if the crop cannot be matched


def assess(crop: Pixels, side: float) -> Quality:
    """Judge one band of a crop, whose palm square was `side` pixels wide in the picture."""
    core = crop[CORE]
    seen = core != UNSEEN
    if seen.mean() < _LEAST_SEEN or seen.any(axis=0).mean() < _LEAST_BREADTH:
        return Quality(0.0, "palm_out_of_frame")
    skin = core.astype(np.float32) if seen.all() else filled(crop)[CORE]
    mean, typical = _ring_powers(skin)
    clarity = (typical / max(mean[-1], _LEAST_NOISE) - 1).clip(0)
    detail = np.average(clarity[_USED] / (clarity[_USED] + _CLEAR), weights=_RING_SIZES[_USED])
    varied = np.mean(cv2.morphologyEx(core, cv2.MORPH_GRADIENT, np.ones((5, 5), np.uint8)) > 0)

    regular = np.mean((mean / (typical + _LEAST_NOISE))[1:-1]) > _MOST_REGULAR
    noise_alone = typical[_LONG].mean() < _LEAST_FALL * typical[_SHORT].mean() or skin.std() < _LEAST_SPREAD
    unfit = regular or noise_alone or varied < _LEAST_VARIED or side < _LEAST_SIDE
    figure = 0.0 if unfit else float(detail * np.sqrt(varied))
    if figure >= _LEAST_QUALITY:
        return Quality(figure, None)
    causes = {
        "too_small": side < _SMALL_SIDE,
        "too_dark": skin.mean() < _DARK,
        "glare": np.mean(core >= _WHITE) > _MUCH_GLARE and not regular,
        "too_blurry": clarity[1] > _SHADING and not unfit,
        "no_texture": True,
    }
    return Quality(figure, next(code for code, holds in causes.items() if holds))


def _ring_powers(skin: Floats) -> tuple[Doubles, Doubles]:
    """The mean power of the waves in each ring, and the typical power, which a few strong waves hardly move.

    The second is a geometric mean. Both are scaled so that white noise gives its variance.
    """
    waves = fft.rfft2((skin - cv2.blur(skin, (31, 31))) * _TAPER).ravel()
    power = waves.real**2 + waves.imag**2 + 1e-3
    mean, logarithm = (np.bincount(_RING, values) / _RING_SIZES for values in (power, np.log(power)))
    return mean, np.exp(logarithm + np.euler_gamma)
