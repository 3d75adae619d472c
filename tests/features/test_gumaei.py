"""HOG-SGF against slow, literal versions of Gumaei's equations 17 to 27, with the departures that the docs list."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from thenar.features import gumaei, hog, relief, sgf
from thenar.lab.drawing.palm import draw_palm


def literal_hog(image, cell=8):
    size, cells = len(image), len(image) // cell
    centres = (np.arange(cells) + 0.5) * cell
    histograms = np.zeros((cells, cells, 9))
    for y in range(size - 1):
        for x in range(size - 1):
            dx, dy = image[y, x + 1] - image[y, x], image[y + 1, x] - image[y, x]  # equations 17 and 18
            position = math.degrees(math.atan2(dy, dx)) % 360 / 40  # equation 19, signed
            down, across = (np.abs(at + 1 - centres) / (hog.VOTE_SPREAD * cell) for at in (y, x))
            reach = np.outer(np.exp(-(down**2) / 2) * (down < 4), np.exp(-(across**2) / 2) * (across < 4))
            vote = math.sqrt(math.hypot(dx, dy)) * reach
            histograms[..., int(position) % 9] += vote * (1 - position % 1)
            histograms[..., (int(position) + 1) % 9] += vote * (position % 1)
    features = []
    for y in range(cells - 1):
        for x in range(cells - 1):
            block = np.sqrt(histograms[y : y + 2, x : x + 2].ravel())
            features.extend(block / math.sqrt(np.sum(block**2) + hog.EPSILON))  # equations 20 and 21
    return np.array(features)


def literal_sgf(image):
    y, x = np.mgrid[-sgf.RADIUS : sgf.RADIUS + 1, -sgf.RADIUS : sgf.RADIUS + 1]
    gaussian = np.exp(-(x**2 + y**2) / (2 * sgf.SIGMA**2))
    gaussian /= gaussian.sum()
    features = []
    for angle in np.radians(range(0, 360, 15)):
        kernel = -(math.cos(angle) * x + math.sin(angle) * y) / sgf.SIGMA**2 * gaussian
        response = ndimage.convolve(image, kernel, mode="mirror")  # equation 22
        features += [response.mean(), response.std()]  # equations 23 to 25
    return np.array(features)


def literal_relief(image):
    def blurred(width):
        sigma = width * len(image)
        options = {"sigma": sigma, "mode": "constant", "radius": math.ceil(4 * sigma) - 1}
        return ndimage.gaussian_filter(image, **options) / ndimage.gaussian_filter(np.ones_like(image), **options)

    detail = blurred(relief.GRAIN) - blurred(relief.SHADING)
    return detail / (math.sqrt(np.mean(detail**2)) + relief.FLAT)


PICTURES = {
    "palm": draw_palm(1, size=64).astype(float),
    "noise": np.random.default_rng(0).integers(0, 256, (64, 64)).astype(float),
    "ramp": np.add.outer(np.arange(64.0), 2 * np.arange(64.0)),
    "steps": np.kron(np.eye(4), np.full((16, 16), 200.0)),
    "flat": np.full((64, 64), 90.0),
}


@pytest.mark.parametrize("name", PICTURES)
def test_hog_agrees_with_the_equations(name):
    fast = hog.hog(PICTURES[name].astype(np.float32))
    assert fast.shape == (1764,)
    assert fast == pytest.approx(literal_hog(PICTURES[name]), abs=5e-4)  # OpenCV's angles are good to 0.01 degrees


def test_a_gradient_just_short_of_a_full_turn_falls_in_the_first_bin():
    image = np.add.outer(-1e-5 * np.arange(64), np.arange(64)).astype(np.float32)
    histograms = hog.hog(image).reshape(-1, 9)
    assert histograms[:, 0].min() > 0.4
    assert histograms[:, 1:].max() < 0.01


@pytest.mark.parametrize("name", PICTURES)
def test_sgf_agrees_with_24_filter_passes(name):
    assert sgf.sgf(PICTURES[name].astype(np.float32)) == pytest.approx(literal_sgf(PICTURES[name]), abs=5e-3)


def test_the_whole_descriptor_agrees_with_the_equations():
    square = draw_palm(2).astype(float)
    image = literal_relief(square.reshape(64, 2, 64, 2).mean(axis=(1, 3)))
    joined = np.concatenate([literal_hog(image), literal_sgf(image)])  # equation 26
    fast = gumaei.hog_sgf(square.astype(np.float32))
    assert fast.shape == (1812,)
    assert fast == pytest.approx(joined / np.linalg.norm(joined), abs=2e-5)  # equation 27


def test_leaving_out_sgf_leaves_hog():
    square = draw_palm(2).astype(np.float32)
    part = gumaei.hog_sgf(square)[:1764]
    assert gumaei.hog_sgf(square, with_sgf=False) == pytest.approx(part / np.linalg.norm(part), abs=1e-6)


@settings(max_examples=25, derandomize=True, deadline=None)
@given(identity=st.integers(0, 3), gain=st.floats(0.2, 1.2), offset=st.floats(0, 30))
def test_exposure_changes_nothing(identity, gain, offset):
    square = draw_palm(identity).astype(np.float32)
    assert gumaei.hog_sgf(gain * square + offset) == pytest.approx(gumaei.hog_sgf(square), abs=3e-4, rel=0.01)
