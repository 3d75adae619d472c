import cv2
import numpy as np
import pytest
from skimage import data

from tests.imaging.pictures import enrolled, hand, levels, matches, offset, padded, palm_of, refused, resized, turned
from tests.palms import real_set
from thenar.imaging.crop import CORE, UNSEEN
from thenar.imaging.cutting.segmentation import cut_out
from thenar.imaging.cutting.skew import unskewed
from thenar.imaging.decoding.files import decode
from thenar.imaging.finding import hands, networks
from thenar.imaging.finding.finder import find_palm
from thenar.imaging.finding.outline import is_a_scan, scanned_palm
from thenar.imaging.finding.stripes import without_stripes
from thenar.imaging.geometry import Square


def before(ground, picture):
    is_hand = picture[..., :1] > picture[..., 2:]
    return np.where(is_hand, picture, cv2.resize(ground, picture.shape[1::-1]))


def stubs(picture):
    """What a contact scanner sees: a grey palm and the roots of its fingers."""
    (left, top), (right, bottom) = np.percentile(palm_of(picture).roi, [0, 100], axis=0).astype(int)
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)[top - 85 : bottom + 15, left - 50 : right + 50]


def striped(picture, spacing, degrees=90):
    y, x = np.indices(picture.shape[:2])
    wave = np.sin(2 * np.pi * (x * np.cos(np.radians(degrees)) + y * np.sin(np.radians(degrees))) / spacing)
    return levels(picture * np.interp(wave, (-0.25, 0.25), (0.7, 1))[..., None])


def unevenness(picture, plain):
    """What is left of the stripes on the hand, as a share of its brightness."""
    on_hand = plain[..., 0] > plain[..., 2]
    return np.log(picture[..., 0][on_hand] / plain[..., 0][on_hand]).std()


SCENES = {
    "light wall": lambda picture: before(np.full((1, 1, 3), 235, np.uint8), picture),
    "clutter": lambda picture: before(data.coffee(), picture),
    "face": lambda picture: before(data.astronaut()[:256, 64:384], picture),
    "dark skin": lambda picture: np.where(picture[..., :1] > picture[..., 2:], levels(0.3 * picture), np.uint8(170)),
    "grey": lambda picture: cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY),
    "red light": lambda picture: levels(picture * (1, 0.05, 0.05)),
    "green light": lambda picture: levels(picture * (0.05, 1, 0.1)),
    "blue light": lambda picture: levels(picture * (0.05, 0.1, 1)),
    "dim": lambda picture: levels(0.15 * picture),
    "fingertips cut off": lambda picture: picture[170:],
    "stubs": stubs,
    "stubs on their side": lambda picture: np.rot90(stubs(picture)),
    "far": lambda picture: padded(resized(picture, 0.4), 100, 700, 1300, 200),
    "a smaller hand beside it": lambda picture: np.hstack([picture, padded(resized(hand(2), 0.5), 180, 180)]),
}


@pytest.mark.parametrize("identity", [1, 4])
@pytest.mark.parametrize("scene", SCENES)
def test_the_palm_is_recognised(scene, identity):
    assert matches(palm_of(SCENES[scene](hand(identity))), enrolled(identity))


@pytest.mark.parametrize("degrees", [30, 90, 135, 180, 250, 270])
def test_the_square_turns_with_the_hand(degrees):
    picture, matrix = turned(hand(1), degrees)
    assert offset(palm_of(picture).roi, cv2.transform(palm_of(hand(1)).roi[None], matrix)[0]) < 0.07


def test_a_mirror_image_matches_and_other_palms_do_not():
    mirrored = palm_of(hand(1)[:, ::-1])
    assert (enrolled(1).hand, mirrored.hand) == ("left", "right")
    assert matches(mirrored, enrolled(1))
    assert not any(matches(palm_of(hand(other)), enrolled(1)) for other in (2, 4))


@pytest.mark.parametrize("identity", range(1, 5))
def test_both_locators_give_nearly_the_same_square(identity):
    by_outline = scanned_palm(hand(identity)[220:580])
    assert offset(np.add(by_outline.corners, (0, 220)), unskewed(palm_of(hand(identity))).roi) < 0.17


@pytest.mark.parametrize(("spacing", "degrees"), [(27, 90), (61, 0), (40, 35)])
def test_stripes_of_light_are_taken_out(spacing, degrees):
    picture = striped(hand(1), spacing, degrees)
    assert unevenness(without_stripes(picture), hand(1)) < 0.5 * unevenness(picture, hand(1))


@pytest.mark.parametrize("identity", [1, 4])
@pytest.mark.parametrize(("spacing", "degrees"), [(27, 90), (50, 35)], ids=["a dimmed lamp", "blinds"])
def test_stripes_of_light_neither_hide_the_palm_nor_move_it(identity, spacing, degrees):
    plain = before(data.coffee(), hand(identity))
    seen = find_palm(striped(plain, spacing, degrees))
    assert seen.is_sure
    assert offset(seen.square.corners, find_palm(plain).square.corners) < 0.1


def test_a_picture_without_stripes_is_left_alone():
    with_a_shelf = hand(1).copy()
    with_a_shelf[100:190] = 230
    assert all(without_stripes(picture) is picture for picture in (hand(1), with_a_shelf, data.astronaut()))


@pytest.mark.parametrize("shape", [(1, 1), (1, 900), (900, 2, 3), (31, 33, 3), (40, 1500), (97, 131, 3)])
def test_a_picture_of_any_shape_can_be_searched(shape):
    assert find_palm(np.random.default_rng(0).integers(0, 256, shape, np.uint8)) is None


def test_a_hand_that_is_plain_to_see_costs_one_run_of_each_network(monkeypatch):
    runs, run = [], networks._run
    monkeypatch.setattr(networks, "_run", lambda graph, rgb: runs.append(rgb.shape) or run(graph, rgb))
    assert find_palm(hand(1)).is_sure
    assert runs == [(64, 96, 3), (224, 224, 3)]


def test_an_outline_is_surely_a_palm_only_on_a_scanner(monkeypatch):
    monkeypatch.setattr(hands, "at_first_sight", lambda scene: [])
    scan = np.pad(stubs(hand(1)), 12, constant_values=30)
    in_colour, aside = levels(scan[..., None] * (1, 0.75, 0.6)), np.pad(scan, ((0, 0), (0, 260)), constant_values=30)
    in_a_room = np.pad(scan, 4, constant_values=170)
    assert find_palm(scan).is_sure
    assert not any(find_palm(picture).is_sure for picture in (in_colour, aside))
    assert not is_a_scan(in_a_room, find_palm(scan).square)


def test_a_distant_palm_is_cut_from_the_full_picture():
    near, far = palm_of(hand(1)), palm_of(padded(resized(hand(1), 0.6), 900, 1000, 1300, 1400))
    near_detail, far_detail = (cv2.Laplacian(palm.crop[0][72:152, 72:152], cv2.CV_32F).std() for palm in (near, far))
    assert far_detail > 0.6 * near_detail


@pytest.mark.parametrize("ground", [(30, 30, 30), (255, 255, 255), (90, 160, 200)])
def test_background_is_blanked_and_skin_is_not(ground):
    picture = hand(1).copy()
    sighting = find_palm(picture)
    square = sighting.square
    edge = round(square.centre[0] + 0.3 * square.side)
    picture[:, edge:] = ground
    crop = cut_out(picture, square, sighting.skeleton)[CORE]
    assert (crop[:, :80] != UNSEEN).all()
    assert (crop[:, 120:] == UNSEEN).all()


def test_two_hands_of_one_size_are_refused():
    assert refused(np.hstack([hand(1)[:, 130:830], hand(2)[:, 130:830]])).code == "several_hands"


@pytest.mark.parametrize("name", ["astronaut", "brick", "camera", "chelsea", "coffee", "coins", "grass", "page"])
def test_a_scene_without_a_hand_is_refused(name):
    assert refused(cv2.resize(getattr(data, name)(), (640, 480))).code == "no_hand"


@pytest.mark.parametrize("name", ["coep", "casia", "phone", "hands-11k", "polyu2", "polyu-nir"])
def test_real_hands_are_recognised(name):
    for files in [files for files in real_set(name) if len(files) > 1][:5]:
        assert matches(palm_of(files[1].read_bytes()), palm_of(files[0].read_bytes())), files[1]


def test_a_hard_shadow_on_the_heel_does_not_move_the_square():
    for first, *_ in real_set("coep")[:6]:
        picture = decode(first.read_bytes()).pixels
        plain = palm_of(picture)
        down = Square.at(plain.place, picture).from_picture(np.dstack(np.indices(picture.shape[:2])[::-1]))[..., 1:]
        shaded = levels(picture * np.interp(down, [-0.2, -0.16], [1, 0.2]))
        assert offset(palm_of(shaded).roi, plain.roi) < 0.1, first


@pytest.mark.parametrize(
    ("name", "palm"),
    [
        ("polyu-nir", "0035"),
        ("polyu-nir", "0060"),
        ("polyu-nir", "0193"),
        ("polyu-nir", "0403"),
        ("polyu2", "050"),
        ("casia", "0110r"),
    ],
)
def test_pegs_thumbs_and_creases_do_not_move_the_square(name, palm):
    files = next(files for files in real_set(name) if files[0].parent.name == palm)
    first, *others = (palm_of(file.read_bytes()) for file in files)
    assert all(matches(other, first) for other in others)
