"""Skeletons that can be checked by hand: a left hand whose palm square is 100 pixels wide, centred on (500, 500)."""

from contextlib import suppress
from dataclasses import replace

import cv2
import numpy as np
import pytest
from skimage import data

from tests.imaging.pictures import enrolled, hand, matches, palm_of, refused
from tests.palms import png, real_set
from thenar.errors import UnusableImageError
from thenar.imaging.acquisition import inspect
from thenar.imaging.crop import CORE_SIZE, CROP_SIZE
from thenar.imaging.cutting.bounds import palm_mask
from thenar.imaging.decoding.files import decode
from thenar.imaging.finding import posture
from thenar.imaging.finding.finder import PostureError, Sighting, find_palm
from thenar.imaging.finding.networks import FINGERTIPS, Skeleton
from thenar.lab.drawing.opening import draw_opening
from thenar.lab.drawing.situations import tilted

LEFT = np.array(
    [
        *[(31, 91), (-27, 79), (-70, 43), (-97, 10), (-121, -12)],
        *[(-48, -38), (-72, -89), (-82, -119), (-91, -145)],
        *[(-14, -51), (-29, -111), (-39, -146), (-46, -175)],
        *[(19, -51), (13, -105), (9, -140), (4, -169)],
        *[(54, -40), (60, -82), (62, -109), (63, -134)],
    ],
    float,
)
RIGHT = LEFT * (-1, 1)


def skeleton(joints, looks_right, centre=(500, 500)):
    return Skeleton(joints + centre, 1, looks_right, (1000, 1000))


def with_joints(numbers, place):
    joints = LEFT.copy()
    joints[numbers] = place
    return joints


@pytest.mark.parametrize(("joints", "width"), [(LEFT, 100), (RIGHT, 100), (LEFT * (0.6, 1), 60)])
def test_the_palm_square_follows_the_joints(joints, width):
    corners = posture.palm_square(skeleton(joints, 0)).corners
    np.testing.assert_allclose(corners - 500, np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (width / 2, 50), atol=1)


def test_a_wrist_beyond_the_picture_is_not_believed():
    guessed = with_joints([0], (31, 171))
    inside, outside = (posture.palm_square(skeleton(guessed, 0, (500, y))).down[1] for y in (500, 880))
    assert 100 < outside < 100 + (inside - 100) / 2


@pytest.mark.parametrize(
    ("joints", "looks_right", "fault", "side"),
    [
        (LEFT, 0.05, None, "left"),
        (RIGHT, 0.95, None, "right"),
        (LEFT, 0.95, "back_of_hand", None),
        (RIGHT, 0.3, "back_of_hand", None),
        (LEFT, 0.4, None, None),
        (with_joints(FINGERTIPS, (0, 0)), 0.05, "hand_closed", "left"),
        (with_joints([3, 4], (10, 0)), 0.05, None, "left"),  # a thumb across the palm
        (LEFT * (0.6, 1), 0.05, None, "left"),
        (LEFT * (0.45, 1), 0.05, "too_tilted", "left"),
        (LEFT * (1, 0.45), 0.05, "too_tilted", "left"),
    ],
)
def test_only_an_open_palm_that_faces_the_camera_is_taken(joints, looks_right, fault, side):
    seen = skeleton(joints, looks_right)
    assert (posture.fault_of(seen), posture.which_hand(seen)) == (fault, side)


@pytest.mark.parametrize(
    ("joints", "presence", "looks_right", "is_sure"),
    [
        (LEFT, 0.95, 0.1, True),
        (LEFT, 0.85, 0.1, False),
        (LEFT, 0.99, 0.25, False),
        (with_joints(FINGERTIPS, (0, -115)), 0.95, 0.1, False),  # toes
        (with_joints(FINGERTIPS, (0, -115)), 0.99, 0.1, True),  # bent fingers
    ],
)
def test_a_doubtful_palm_is_taken_but_not_for_sure(joints, presence, looks_right, is_sure):
    assert Sighting.of(replace(skeleton(joints, looks_right), presence=presence)).is_sure is is_sure


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize(
    ("numbers", "places", "covered"),
    [([3, 4], [(-30, 0), (10, -10)], (-10, -5)), ([18, 19, 20], [(50, -60), (42, -30), (35, 0)], (38, -15))],
    ids=["thumb", "little finger"],
)
def test_a_digit_on_the_palm_is_left_out_of_the_crop(numbers, places, covered, mirror):
    def is_palm(joints, place):
        seen = skeleton(joints * (mirror, 1), 0.5 - 0.45 * mirror)
        in_square = posture.palm_square(seen).from_picture(np.multiply(place, (mirror, 1)) + 500)
        x, y = np.rint(in_square * CORE_SIZE + CROP_SIZE / 2).astype(int)
        return palm_mask(np.full((CROP_SIZE, CROP_SIZE), 150, np.uint8), seen)[y, x]

    folded = with_joints(numbers, places)
    assert is_palm(LEFT, covered)
    assert not is_palm(folded, covered)
    assert is_palm(folded, (20, 50))


def test_a_close_up_tells_neither_the_face_nor_the_thumbs_pose():
    joints = with_joints([3, 4], (10, 0))
    close_up = Skeleton(np.add(joints, (110, 110)), 1, 0.95, (220, 220))
    assert (posture.fault_of(close_up), posture.which_hand(close_up)) == (None, None)
    assert posture.folded_digits(close_up) == []
    assert not posture.is_surely_a_palm(close_up)


def test_a_hand_in_the_dark_is_told_so_whatever_the_networks_make_of_it():
    frame = draw_opening(1, curls=[0])[0]
    files = [
        cv2.imencode(".jpg", frame[..., ::-1] // dimming, [cv2.IMWRITE_JPEG_QUALITY, 80])[1] for dimming in (26, 40)
    ]
    assert [refused(file.tobytes()).code for file in files] == ["too_dark"] * 2


def test_a_fist_is_refused_with_its_joints():
    with pytest.raises(PostureError) as raised:
        find_palm(draw_opening(1, curls=[1])[0])
    assert (raised.value.code, posture.folded_digits(raised.value.skeleton)[:4]) == ("hand_closed", FINGERTIPS)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("degrees", [40, 50])
def test_a_tilted_hand_is_recognised(degrees, seed):
    picture = tilted(hand(1), palm_of(hand(1)).roi, np.random.default_rng(seed), degrees)
    assert matches(palm_of(picture), enrolled(1))


def test_real_hands_are_recognised_tilted_or_mirrored():
    random, leaning = np.random.default_rng(0), []
    for files in real_set("coep")[:5]:
        sample, picture = palm_of(files[0].read_bytes()), cv2.imread(files[-1], cv2.IMREAD_COLOR_RGB)
        leaning.append(matches(palm_of(tilted(picture, palm_of(picture).roi, random, 45)), sample))
        assert matches(palm_of(picture[:, ::-1]), sample)
    assert sum(leaning) >= 4


def test_a_real_hand_that_is_seen_to_lean_far_is_told_so():
    random = np.random.default_rng(0)
    pictures = (cv2.imread(files[-1], cv2.IMREAD_COLOR_RGB) for files in real_set("coep"))
    found = (inspect([png(tilted(each, palm_of(each).roi, random, 68))], "hand") for each in pictures)
    assert any(seen.refusal and seen.refusal.code == "too_tilted" for seen in found)


def test_grey_portraits_hold_no_hand():
    portrait, random = cv2.cvtColor(data.astronaut(), cv2.COLOR_RGB2GRAY), np.random.default_rng(0)
    faces = [
        cv2.resize(np.uint8(255 * face), (300, 340), interpolation=cv2.INTER_CUBIC) for face in data.lfw_subset()[:8]
    ]
    pictures = [np.pad(face, 60, constant_values=10) for face in faces]
    pictures += [
        cv2.resize(portrait[: 2 * half, 225 - half : 225 + half], (480, 480)) for half in random.integers(100, 170, 8)
    ]
    assert all(inspect([png(picture)], "hand").refusal for picture in pictures)


@pytest.mark.parametrize(("name", "share"), [("backs", 0.97), ("fists", 0.95), ("feet", 0.9)])
def test_what_is_no_open_palm_is_refused(name, share):
    (files,) = real_set(name)
    seen = [inspect([file.read_bytes()], "hand") for file in files[:: len(files) // 40]]
    assert np.mean([inspection.refusal is not None for inspection in seen]) >= share


@pytest.mark.parametrize(("name", "numbers"), [("backs", (137, 242, 483, 563, 609)), ("feet", (34, 52, 93))])
def test_the_backs_and_feet_that_look_most_like_palms_are_not_sure(name, numbers):
    (files,) = real_set(name)
    for number in numbers:
        file = next(file for file in files if file.stem == f"1_{number}")
        with suppress(UnusableImageError):
            sighting = find_palm(decode(file.read_bytes()).pixels)
            assert sighting is None or not sighting.is_sure, file
