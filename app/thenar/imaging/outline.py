"""The hand's outline against a plain ground, and the valleys between its fingers (Zhang et al. 2003, section 3).

Zhang's scanner fixes the hand's angle and size. Here every notch in the outline is a candidate, and the pair is
chosen that lies as the valleys beside the two middle fingers do, so the hand may lie any way.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import permutations

import cv2
import numpy as np

from thenar.arrays import Doubles, Floats, Pixels
from thenar.imaging.geometry import Square, length

_SIDE = 200  # pixels along the longer side of the silhouette
_LEAST_RADIUS = 10  # of the largest disc within the silhouette, in those pixels
# Lengths below are in radii of that disc, which is about the palm.
_ARM = 0.25  # how far the outline is followed to each side of a notch
_SPAN = 1.15  # between the two valleys
# In spans from the baseline: the disc's usual centre, then a chord across the palm, on which the valleys are centred.
_PROBES = np.array([(0, 0.75), *((x, 0.3) for x in np.linspace(-1.2, 1.2, 40))])
_MOST_GUESSES = 4
_LEVELS = (0.12, 0.22, 0.35, 0.55)
_LEVEL_COST = 3.0  # higher cuts also carve shadows and a scanner's pegs out of the hand
_MOST_MISFIT = 25.0


@dataclass(frozen=True)
class _Notch:
    bottom: Doubles
    outward: Doubles  # a unit vector along the gap
    sharpness: float  # about 1 where the two sides run parallel, 0.7 in a square corner


def baselines_from_outline(grey: Pixels) -> Iterator[Square]:
    """Rough baselines, the likeliest first: squares whose midline joins two valleys, with the fingers above it."""
    shrink = _SIDE / max(grey.shape)
    if min(grey.shape) * shrink < 2 * _LEAST_RADIUS:
        return
    small = cv2.GaussianBlur(cv2.resize(grey, None, fx=shrink, fy=shrink, interpolation=cv2.INTER_AREA), (0, 0), 0.7)
    for shades in (small, 255 - small):  # light on dark, then dark on light
        fits = [
            (misfit + _LEVEL_COST * step, baseline)
            for step, silhouette in enumerate(_silhouettes(np.asarray(shades, np.uint8)))
            for misfit, baseline in _fits(silhouette)
        ]
        for _, baseline in sorted(fits, key=lambda fit: fit[0])[:_MOST_GUESSES]:
            yield baseline.magnified(1 / shrink)


def _silhouettes(grey: Pixels) -> list[Pixels]:
    """Cuts at several levels, since fingers may be dimmer than the palm and the ground may be uneven."""
    ground, skin = np.percentile(grey[::2, ::2], [2, 90])
    return [np.pad(grey > ground + level * (skin - ground), 1).astype(np.uint8) for level in _LEVELS]


def _fits(silhouette: Pixels) -> Iterator[tuple[float, Square]]:
    """Each pair of notches that could be the valleys, with its misfit."""
    outlines, _ = cv2.findContours(silhouette, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not outlines:
        return
    outline = max(outlines, key=cv2.contourArea)
    hand = cv2.drawContours(np.zeros_like(silhouette), [outline], 0, 1, cv2.FILLED)
    inside = np.asarray(cv2.distanceTransform(hand, cv2.DIST_L2, 5), np.float32)
    radius = float(inside.max())
    if radius < _LEAST_RADIUS:
        return
    for left, right in permutations(_notches(outline[:, 0].astype(np.float64), radius), 2):
        baseline = Square.between(left.bottom, right.bottom)
        if 0.6 < baseline.side / (_SPAN * radius) < 1.5:
            misfit = _misfit(baseline, (left, right), inside, radius)
            if misfit < _MOST_MISFIT:
                yield misfit, Square(baseline.centre - 1, baseline.across)


def _misfit(baseline: Square, notches: tuple[_Notch, _Notch], inside: Floats, radius: float) -> float:
    """The sum of squared deviations from a usual hand, each in units of its spread."""
    points = np.rint(baseline.to_picture(_PROBES)).astype(int)
    depths = inside[points[:, 1].clip(0, len(inside) - 1), points[:, 0].clip(0, inside.shape[1] - 1)] / radius
    room, chord = depths[0], depths[1:] > 0
    leftward, rightward = chord[19::-1].cumprod().sum(), chord[20:].cumprod().sum()
    deviations = [np.log(baseline.side / (_SPAN * radius)) / 0.15, (0.9 - room) / 0.08, (leftward - rightward) / 2.5]
    for notch, usual_lean in zip(notches, (-0.25, 0.25), strict=True):
        lean = np.arctan2(notch.outward @ baseline.across, -notch.outward @ baseline.down)
        deviations += [(lean - usual_lean) / 0.3, max(0.9 - notch.sharpness, 0) / 0.12]
    return float(np.square(deviations).sum())


def _notches(outline: Doubles, radius: float) -> list[_Notch]:
    """The places where the outline doubles back into the hand."""
    arm = max(3, round(_ARM * radius))
    before, after = np.roll(outline, arm, axis=0) - outline, np.roll(outline, -arm, axis=0) - outline
    concave = before[:, 0] * after[:, 1] - before[:, 1] * after[:, 0] <= 0
    opening = (before + after) / 2
    depth = np.where(concave, np.hypot(*opening.T) / arm, 0)
    notches: list[_Notch] = []
    while depth.max() > 0.55 and len(notches) < 12:
        at = int(depth.argmax())
        far = outline.take([at - 2 * arm, at + 2 * arm], axis=0, mode="wrap").mean(axis=0) - outline[at] + opening[at]
        notches.append(_Notch(outline[at], far / max(length(far), 1e-6), float(depth[at])))
        depth[np.arange(at - 2 * arm, at + 2 * arm) % len(depth)] = 0
    return notches
