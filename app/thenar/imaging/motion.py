"""What the pixels say of a hand in two frames: whether the palm is the same skin, and whether the fingers moved.

The landmark network only says where to look. Its joints jitter on a photograph, and it imagines those that are hidden.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
from numpy.polynomial.polynomial import polygrid2d, polyval2d, polyvander2d

from thenar.arrays import Doubles, Floats, Mask, Pixels
from thenar.imaging.colour import grey_of_skin
from thenar.imaging.geometry import Square
from thenar.imaging.hands import size_of
from thenar.imaging.networks import KNUCKLES, WRIST, Skeleton, view_of

_PALM_SIDE = 0.7  # in lengths of the palm
_PALM_SIZE = 64
_PALM_MARGIN = 16  # pixels round the palm, within which it may have slipped
_HAND_SIZE = 288
_WINDOW = 25  # pixels round a spot; a little more than a finger's breadth
_ROUGH_LIKENESS, _EXACT_LIKENESS = 0.6, 0.85  # of a spot to where it is found again, at the first and second pass
_LEAST_SPOTS = 22  # of 52
_MOVING_SPOTS = 4  # fewer may have slipped along an edge
_SPOT_ERROR = 0.2  # pixels; a spot further from the sheet than this pulls on it no harder
# In lengths of the palm, how far fingers must stray from the best quadratic sheet and from the best cubic one.
_OFF_CURVE, _OFF_WAVE = 0.004, 0.003


@dataclass(frozen=True)
class Glimpse:
    """A hand in one frame."""

    frame: Pixels
    hand: Skeleton

    @cached_property
    def creases(self) -> Floats:
        """The middle of the palm, upright, with a margin."""
        knuckles, wrist = self.hand.joints[KNUCKLES].mean(axis=0), self.hand.joints[WRIST]
        size = _PALM_SIZE + 2 * _PALM_MARGIN
        side = _PALM_SIDE * size_of(self.hand) * size / _PALM_SIZE
        square = Square.facing(knuckles - wrist, 0.58 * knuckles + 0.42 * wrist, side)
        return _detail(grey_of_skin(square.cut(self.frame, size)))

    @cached_property
    def tone(self) -> Doubles:
        """The logarithm of the colour of the heel of the hand, which a fist leaves bare."""
        heel = 0.75 * self.hand.joints[WRIST] + 0.25 * self.hand.joints[KNUCKLES].mean(axis=0)
        skin = Square(heel, np.array([0.3 * size_of(self.hand), 0])).cut(self.frame, 16)
        return np.log(np.atleast_3d(skin).mean(axis=(0, 1)) + 8)

    @cached_property
    def upright(self) -> Pixels:
        """The whole hand, in grey."""
        return grey_of_skin(view_of(self.hand).cut(self.frame, _HAND_SIZE))

    @cached_property
    def contours(self) -> Pixels:
        return _contours(self.upright)

    @cached_property
    def spots(self) -> Doubles:
        """[52, 2], places in `upright` to follow: along each digit, in the valleys, and on and round the palm."""
        joints = (view_of(self.hand).from_picture(self.hand.joints) + 0.5) * _HAND_SIZE - 0.5
        digits = joints[1:].reshape(5, 4, 2)
        bones = (digits[:, 1:] + digits[:, :-1]) / 2
        roots = (2 * digits[1:, 0] + digits[1:, 1]) / 3
        valleys = (roots[1:] + roots[:-1]) / 2
        breadth = joints[KNUCKLES[-1]] - joints[KNUCKLES[0]]
        middles = np.linspace(joints[KNUCKLES].mean(axis=0), joints[WRIST], 4)
        reaches = np.linspace(0.68, 0.5, 4)[:, None] * breadth
        palm = [middles[1:3] + side * reaches[1:3] for side in (-0.4, 0.4)]
        rim = [middles + reaches, (middles - reaches)[[0, 1, 3]]]
        web = (digits[0, 1] + digits[1, 0]) / 2, (digits[0, 2] + digits[1, 0]) / 2
        return np.vstack([joints, *bones, valleys, *palm, *rim, *web]).clip(0, _HAND_SIZE - 1)


def skin_likeness(first: Glimpse, second: Glimpse) -> float:
    """The correlation of the palms' creases once they are aligned by OpenCV's ECC, at most 1."""
    inner = first.creases[_PALM_MARGIN:-_PALM_MARGIN, _PALM_MARGIN:-_PALM_MARGIN]
    _, shifted, _, (x, y) = cv2.minMaxLoc(cv2.matchTemplate(second.creases, inner, cv2.TM_CCOEFF_NORMED))
    start = np.array([[1, 0, x], [0, 1, y]], np.float32)
    until = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 2e-3
    try:
        return cv2.findTransformECC(inner, second.creases, start, cv2.MOTION_AFFINE, until, None, 1)[0]
    except cv2.error:  # it diverges on pictures that have nothing in common
        return shifted


def fingers_moved(first: Glimpse, second: Glimpse) -> bool:
    """Whether the fingers were followed from one frame to the other, and moved in ways that no sheet could.

    A print that is moved, tilted or curved shifts its spots by about a quadratic function of their places, and one
    that waves by a cubic. Five digits that each go their own way fit neither.
    """
    flow = _flow_between(first, second)
    if len(flow.starts) < _LEAST_SPOTS:
        return False
    palm_length = _HAND_SIZE * size_of(first.hand) / view_of(first.hand).side
    doubt = np.sqrt((1 - flow.likeness).clip(0))  # in pixels: noise makes a spot both less alike and less exact
    off_curve = flow.distances_from(flow.sheet(degree=2)) - doubt > _OFF_CURVE * palm_length
    off_wave = flow.distances_from(flow.sheet(degree=3)) > _OFF_WAVE * palm_length
    return bool(min(off_curve.sum(), off_wave.sum()) >= _MOVING_SPOTS)


@dataclass(frozen=True)
class _Flow:
    """Where spots went. A sheet is [degree + 1, degree + 1, 2]: the polynomials in x and y that give a shift."""

    starts: Doubles  # [spots, 2]
    ends: Doubles  # [spots, 2]
    likeness: Doubles  # [spots], the correlation of what lies round the start and round the end
    weights: Doubles  # [spots, 2, 2]; a shift along a bare edge cannot be seen, so it counts for little

    def only(self, chosen: Mask) -> "_Flow":
        return _Flow(self.starts[chosen], self.ends[chosen], self.likeness[chosen], self.weights[chosen])

    def sheet(self, degree: int) -> Doubles:
        """The best fit by least absolute deviations, so that a finger which moves does not take the sheet along."""
        used = np.indices((degree + 1, degree + 1)).sum(axis=0) <= degree
        x, y = _centred(self.starts).T
        terms = polyvander2d(x, y, [degree, degree])[:, used.ravel()]
        equations = np.einsum("sij,st->sitj", self.weights, terms).reshape(len(terms), 2, -1)
        shifts = np.matvec(self.weights, self.ends - self.starts)
        sheet, pulls = np.zeros((degree + 1, degree + 1, 2)), np.ones((len(terms), 1))
        for _ in range(5):
            fit = np.linalg.lstsq(np.concatenate(equations * pulls[..., None]), np.concatenate(shifts * pulls))[0]
            sheet[used] = fit.reshape(-1, 2)
            pulls = np.maximum(self.distances_from(sheet), _SPOT_ERROR)[:, None] ** -0.5
        return sheet

    def distances_from(self, sheet: Doubles) -> Doubles:
        misfits = self.starts + _shifts_at(self.starts, sheet) - self.ends
        return np.asarray(np.linalg.norm(np.matvec(self.weights, misfits), axis=1))


def _flow_between(first: Glimpse, second: Glimpse) -> _Flow:
    """Stretching biases the spots, so they are followed twice: the second time with the sheet's stretch undone."""
    rough = _followed(first, second.contours, second.spots)
    found = rough.likeness > _ROUGH_LIKENESS
    if found.sum() < _LEAST_SPOTS:
        return rough.only(found)
    sheet = rough.only(found).sheet(degree=2)
    guesses = np.where(found[:, None], rough.ends, second.spots) - _shifts_at(first.spots, sheet)
    exact = _followed(first, _contours(_laid_back(second.upright, sheet)), guesses)
    return replace(exact, ends=exact.ends + _shifts_at(exact.ends, sheet)).only(exact.likeness > _EXACT_LIKENESS)


def _followed(first: Glimpse, contours: Pixels, guesses: Doubles) -> _Flow:
    """By the method of Lucas and Kanade."""
    ends, converged, _ = cv2.calcOpticalFlowPyrLK(
        first.contours,
        contours,
        first.spots.astype(np.float32),
        guesses.astype(np.float32),
        winSize=(_WINDOW, _WINDOW),
        maxLevel=1,
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    ends = ends.astype(np.float64).clip(0, _HAND_SIZE - 1)
    before, after = _windows(first.contours, first.spots), _windows(contours, ends)
    slopes = np.array(np.gradient(before, axis=(2, 1)))
    strengths, directions = np.linalg.eigh(np.einsum("isyx,jsyx->sij", slopes, slopes))
    weights = directions.mT * (strengths / (strengths[:, 1:] + 1e-9))[..., None]
    return _Flow(first.spots, ends, converged[:, 0] * np.sum(before * after, axis=(1, 2)), weights)


def _windows(contours: Pixels, spots: Doubles) -> Doubles:
    """What lies round each spot, scaled so that the product of two is their correlation."""
    windows = np.array([cv2.getRectSubPix(contours, (_WINDOW, _WINDOW), spot) for spot in spots.tolist()], np.float64)
    windows -= windows.mean(axis=(1, 2), keepdims=True)
    return np.asarray(windows / (np.linalg.norm(windows, axis=(1, 2), keepdims=True) + 1e-6))


def _centred(places: Doubles) -> Doubles:
    return places / _HAND_SIZE - 0.5


def _shifts_at(places: Doubles, sheet: Doubles) -> Doubles:
    x, y = _centred(places).T
    return np.asarray(polyval2d(x, y, sheet)).T


def _laid_back(upright: Pixels, sheet: Doubles) -> Pixels:
    steps = np.arange(_HAND_SIZE, dtype=np.float64)
    shifts = np.asarray(polygrid2d(_centred(steps), _centred(steps), sheet)).mT
    x, y = (np.meshgrid(steps, steps) + shifts).astype(np.float32)
    return np.asarray(cv2.remap(upright, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE), np.uint8)


def _contours(grey: Pixels) -> Pixels:
    return (128 + 48 * _detail(grey)).clip(0, 255).astype(np.uint8)


def _detail(grey: Pixels) -> Floats:
    """Creases and edges in units of their local strength, so that light and shade count for nothing."""
    level = np.log(grey.astype(np.float32) + 8)
    detail = cv2.GaussianBlur(level, (0, 0), 1.2) - cv2.GaussianBlur(level, (0, 0), 3)
    return np.asarray(detail / np.sqrt(cv2.blur(detail**2, (_WINDOW, _WINDOW)) + 0.004**2), np.float32)
