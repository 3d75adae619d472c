import cv2
import numpy as np
import pytest

from tests.palms import real_set
from thenar import Palm
from thenar.features.line_code import Views, line_code
from thenar.imaging.crop import CLOSE_SIZE, UNSEEN, WHOLE_PICTURE, widened
from thenar.lab.drawing.palm import draw_palm
from thenar.lab.drawing.spoiling import SPOILERS, dirty, smudged
from thenar.matching.comparer import Comparer
from thenar.matching.scale import VERIFY_THRESHOLD, to_score


def probe(*bands):
    return line_code(Palm(widened(np.stack(bands))))


def score(lines, samples):
    return Comparer(Views.unpacked(lines)).score(samples)


def compare(picture, *samples):
    return score(probe(picture), np.stack([probe(sample) for sample in samples]))


def moved(picture, right=0, down=0, degrees=0, zoom=1):
    matrix = cv2.getRotationMatrix2D((63.5, 63.5), degrees, zoom) + np.array([[0, 0, right], [0, 0, down]])
    return cv2.warpAffine(picture, matrix, (128, 128), flags=cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)


@pytest.mark.parametrize(
    "move",
    [
        {"right": 24},
        {"down": -24},
        {"degrees": 13},
        {"degrees": -13},
        {"zoom": 0.85},
        {"zoom": 1.18},
        {"right": -10, "down": 8, "degrees": 7, "zoom": 1.08},
    ],
    ids=str,
)
def test_a_palm_matches_when_shifted_turned_or_zoomed(move):
    assert compare(moved(draw_palm(1), **move), draw_palm(1)) > 0.7
    assert compare(moved(draw_palm(2), **move), draw_palm(1)) < 0.3


def test_a_palm_matches_when_flexed():
    y, x = np.indices((128, 128), np.float32)
    flexed = cv2.remap(draw_palm(1), x + 4 * np.sin(y / 22), y + 4 * np.cos(x / 25), cv2.INTER_CUBIC)
    assert compare(flexed, draw_palm(1)) > VERIFY_THRESHOLD


def test_a_picture_matches_itself_also_when_saved_again():
    saved = cv2.imdecode(cv2.imencode(".jpg", draw_palm(1), [cv2.IMWRITE_JPEG_QUALITY, 60])[1], cv2.IMREAD_GRAYSCALE)
    assert compare(draw_palm(1), draw_palm(1)) == compare(saved, draw_palm(1)) == 1


@pytest.mark.parametrize("slide", [0.3, 0.6, 1, 2])
def test_a_hand_that_barely_moved_matches_though_the_light_changed(slide):
    lit = moved(draw_palm(1), right=slide) * np.linspace(0.9, 1.1, 128) + np.random.default_rng(0).normal(
        size=(128, 128)
    )
    assert compare(lit.clip(0, 255).astype(np.uint8), draw_palm(1)) > 0.8


def test_a_mirrored_palm_is_a_stranger():
    assert max(compare(draw_palm(identity, 1)[:, ::-1], draw_palm(identity)) for identity in range(10)) < 0.3


@pytest.mark.parametrize("spoil", SPOILERS)
def test_a_poor_camera_admits_no_stranger_and_still_knows_the_palm(spoil):
    random = np.random.default_rng(0)
    enrolled, returning = (
        [cv2.resize(spoil(draw_palm(identity, shot), random), (128, 128)) for identity in range(8)] for shot in (0, 1)
    )
    scores = np.array([[compare(picture, sample) for sample in enrolled] for picture in returning])
    assert scores[~np.eye(8, dtype=bool)].max() < 0.35
    assert np.median(scores.diagonal()) > VERIFY_THRESHOLD


@pytest.mark.parametrize("spoil", [dirty, smudged])
@pytest.mark.parametrize("contrast", [1, 0.3, 0.1])
def test_dirt_that_buries_the_palm_admits_no_stranger(spoil, contrast):
    def buried(identity):
        picture = np.uint8(128 + contrast * (draw_palm(identity) - 128.0))
        return spoil(spoil(spoil(picture, None), None), None)

    assert max(compare(buried(identity), buried(0)) for identity in range(1, 12)) < (0.35 if contrast > 0.1 else 0.45)


def test_dirt_is_discounted_wherever_on_the_sensor_the_palm_lay():
    def through_dirty_glass(identity, left, top):
        picture, frame = np.full((240, 320), 128, np.uint8), np.s_[top : top + CLOSE_SIZE, left : left + CLOSE_SIZE]
        picture[frame] = draw_palm(identity, size=CLOSE_SIZE)
        place = (WHOLE_PICTURE * 128 + (left + 16, top + 16)) / (320, 240)
        return widened(smudged(smudged(picture, None), None)[None, *frame]), place.astype(np.float32)

    sample = line_code(Palm(*through_dirty_glass(1, 40, 30)))[None]
    crop, place = through_dirty_glass(2, 52, 21)
    (findings,) = Comparer(Views.of(Palm(crop, place))).findings(sample)
    assert to_score(findings.likeness) > VERIFY_THRESHOLD, "this dirt should fool the unwary"
    assert to_score(findings.evidence) < 0.3


def test_a_shared_outline_is_no_evidence():
    def masked(identity):
        crop = widened(draw_palm(identity)[None])[0]
        crop[np.indices(crop.shape).sum(axis=0) % 60 < 14] = UNSEEN
        return line_code(Palm(crop[None]))

    assert max(score(masked(identity), masked(0)[None]) for identity in range(1, 10)) < 0.3


@pytest.mark.parametrize("tone", [0, 128, 255])
def test_a_flat_picture_matches_nothing_not_even_itself(tone):
    flat = np.full((128, 128), tone, np.uint8)
    assert compare(flat, flat) < 0.1
    assert compare(flat, draw_palm(1)) < 0.1


def test_the_right_sample_is_found_among_others():
    assert compare(draw_palm(7, 1), *(draw_palm(identity) for identity in range(10))) > 0.8


def test_the_same_lines_in_two_bands_count_once():
    picture, sample = draw_palm(2), draw_palm(1)
    assert score(probe(picture, picture), probe(sample, sample)[None]) == pytest.approx(compare(picture, sample))


def test_real_palms_match_across_visits_and_strangers_do_not():
    palms = [[cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in files] for files in real_set("tongji")[:40]]
    users = [np.stack([probe(picture) for picture in pictures[:3]]) for pictures in palms]
    scores = np.array([[score(returning, user) for user in users] for returning in (probe(p[-1]) for p in palms)])
    assert scores.diagonal().min() > VERIFY_THRESHOLD
    assert scores[~np.eye(40, dtype=bool)].max() < 0.35


def test_consecutive_shots_of_real_palms_match_though_some_hands_barely_moved():
    pairs = [[cv2.imread(file, cv2.IMREAD_GRAYSCALE) for file in files[:2]] for files in real_set("tongji")[40:100]]
    assert min(compare(*pair) for pair in pairs) > VERIFY_THRESHOLD
