"""Quality: a forecast of the evidence that a picture will give, and what costs it most.

The forecast is the agreement with a good picture of the same palm, as a share of what two good pictures reach,
squared. Its coefficients are in `models/quality.json`.
"""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from thenar.common.arrays import Pixels
from thenar.common.fitted import Perceptron, coefficients
from thenar.common.planes import TINY, blurred, quantile
from thenar.errors import ApiCode
from thenar.imaging.creases import Creases, directions
from thenar.imaging.crop import CORE, CORE_SIZE, UNSEEN, is_wide

PERFECT_AGREEMENT = 32  # that earns the quality 1
LEAST_QUALITY = 0.08  # below it a real palm hardly ever matches
UNSURE_QUALITY = 0.25  # at most, where the finder doubts that it is a palm: enough to try, and not to enrol
ENROLMENT_QUALITY = 0.32  # a poorer sample would often lock its owner out, and for good
SOUND_QUALITY = 0.6  # from here on, a failure to match is not the picture's fault

_LEAST_SIDE = 30  # pixels across the palm in the picture
_CONTRASTS = -5.4, -3.8  # of a blank picture, and of the faintest sharp palms
_BROAD_SLOPES = -2, -1  # of the spectrum, likewise
_LEAST_SEEN = 0.4  # of the palm square
_LEAST_BREADTH = 0.62  # of its width: with a valley out of the picture, the square is misplaced
_WELL_LIT, WHITE = 90, 250  # grey levels


class Shortfalls(NamedTuple):
    """How far the picture is from ideal in each way that a person can mend, by the code of its advice."""

    too_small: float
    too_dark: float
    glare: float
    flicker: float
    marked_palm: float


class Texture(NamedTuple):
    """What the crease map shows. Creases are few, dark and straight; grain, blur and JPEG's blocks are not."""

    is_wide: float
    area: float
    contrast: float
    sparseness: float
    straightness: float
    wrinkles: float
    blockiness: float
    flatness: float
    broad: float
    middle: float
    fine: float
    finest: float


SIGNS = Shortfalls._fields + Texture._fields
_MUCH = Shortfalls(too_small=0.5, too_dark=0.7, glare=0.2, flicker=0.2, marked_palm=0.3)
_MUCH_BLUR = 1.2
_BUSIEST = -1.55  # the contrast of whole palms stays below it; ready crops often come stretched
_TWO_TONES = 1.39  # sparseness: 1.44 in noise, more in skin, and less where a glove or a dense design hides it


@dataclass(frozen=True)
class Quality:
    figure: float  # 0 to 1
    weakness: ApiCode  # the code of the refusal or advice, should the figure be too low


def assess(band: Pixels, creases: Creases, side: float) -> Quality:
    """Judge one band of a crop, whose palm square was `side` pixels wide in the picture."""
    seen = band[CORE] != UNSEEN
    if seen.mean() < _LEAST_SEEN or seen.any(axis=0).mean() < _LEAST_BREADTH:
        return Quality(0.0, "palm_out_of_frame")
    shortfalls, texture = signs_of(band, creases, side)
    pattern = _pattern(shortfalls, texture)
    # After a strong blur, grain or the steps between grey levels look like lines.
    most = PERFECT_AGREEMENT * min(
        np.interp(texture.contrast, _CONTRASTS, (0, 1)), np.interp(texture.broad, _BROAD_SLOPES, (0, 1))
    )
    is_hopeless = pattern or side < _LEAST_SIDE or shortfalls.too_dark > 4 * _MUCH.too_dark
    agreement = 0 if is_hopeless else np.clip(_forecast()([*shortfalls, *texture]), 0, most)
    severities: dict[ApiCode, float] = {
        "too_small": shortfalls.too_small / _MUCH.too_small,
        "too_dark": shortfalls.too_dark / _MUCH.too_dark,
        "glare": shortfalls.glare / _MUCH.glare,
        "flicker": shortfalls.flicker / _MUCH.flicker,
        "marked_palm": shortfalls.marked_palm / _MUCH.marked_palm,
        "too_blurry": max(-min(texture.broad, texture.middle) / _MUCH_BLUR, 0) + 0.2,  # also where nothing else is
    }
    worst = max(severities, key=severities.__getitem__)
    is_plain = worst in ("too_small", "too_dark", "glare") and severities[worst] > 1  # which also leave only grain
    return Quality(float(agreement / PERFECT_AGREEMENT) ** 2, worst if is_plain else pattern or worst)


def _pattern(shortfalls: Shortfalls, texture: Texture) -> ApiCode | None:
    """What shows in place of skin. The forecast knows palms alone, and anything can be sent as a ready crop."""
    is_lineless = texture.straightness < 0.45 and shortfalls.flicker + shortfalls.marked_palm > 0.2
    is_banded = shortfalls.flicker > min(texture.straightness + 0.1, 0.65)  # deep creases that run alike are straighter
    is_ruled = is_lineless or is_banded or shortfalls.marked_palm > 0.5 or texture.wrinkles > 0.8
    is_blank = texture.contrast < -4.2 and (shortfalls.flicker > 0.2 or texture.flatness > 0.8)
    is_grain = texture.finest > 0 or texture.fine > (0 if texture.straightness < 0.46 else 0.6)  # skin's power falls
    if not texture.is_wide and (is_ruled or is_blank or is_grain):
        return "no_texture"
    is_covered = shortfalls.marked_palm > 0.5 or (texture.is_wide and texture.contrast > _BUSIEST)
    return "marked_palm" if is_covered or 0 < texture.sparseness < _TWO_TONES else None


@cache
def _forecast() -> Perceptron:
    return Perceptron.from_json(coefficients("quality"), SIGNS)


def signs_of(band: Pixels, creases: Creases, side: float) -> tuple[Shortfalls, Texture]:
    core = band[CORE]
    skin = core[core != UNSEEN]
    bare = creases.map != 0
    inner = bare & (cv2.erode(creases.palm.view(np.uint8), np.ones((5, 5), np.uint8)) > 0)  # the rim has stray edges
    shortfalls = Shortfalls(
        too_small=max(np.log(CORE_SIZE / side), 0),
        too_dark=max(np.log(_WELL_LIT / skin.mean()), 0),
        glare=np.count_nonzero(skin >= WHITE) / skin.size,
        flicker=max(creases.banding**2 - 0.2, 0),
        marked_palm=1 - np.count_nonzero(bare) / (np.count_nonzero(creases.palm) + TINY),
    )
    depths = abs(creases.map[inner])
    usual = quantile(depths, 0.5) + TINY
    evened = np.arcsinh(creases.map / np.float32(2 * usual))
    vectors = directions(evened)
    turned = vectors.view(np.complex64)[inner]
    near, far = (abs(blurred(vectors, reach).view(np.complex64)[inner]) for reach in (0.9, 3))
    power = np.log(creases.spectrum + TINY)
    changing = cv2.morphologyEx(core, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return shortfalls, Texture(
        is_wide=is_wide(band),
        area=np.log(depths.size / 3000 + 0.01),
        contrast=np.log(usual + 1e-3),
        sparseness=np.log(quantile(depths, 0.97) / usual + 1),
        straightness=far.sum() / (near.sum() + TINY),
        wrinkles=quantile(far, 0.5) * near.size / (near.sum() + TINY),
        blockiness=abs((turned**2 / (abs(turned) + TINY)).sum()) / (abs(turned).sum() + TINY),
        flatness=np.count_nonzero(changing == 0) / skin.size,
        broad=power[3:5].mean() - power[1:3].mean(),
        middle=power[5:8].mean() - power[3:5].mean(),
        fine=power[8:12].mean() - power[5:8].mean(),
        finest=power[13:17].mean() - power[8:12].mean(),
    )
