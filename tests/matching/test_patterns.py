"""A lamp, a shadow, dirt or a design is no evidence, and does not turn its owner away."""

from functools import cache, partial
from itertools import combinations, pairwise, product

import cv2
import numpy as np
import pytest

import thenar
from tests.imaging.pictures import enrolled, hand, levels, matches, palm_of, resized
from tests.palms import png, real_set
from thenar.imaging.acquisition import inspect, inspect_pictures
from thenar.imaging.crop import CORE, WHOLE_PICTURE
from thenar.imaging.decoding.files import decode
from thenar.imaging.finding.finder import find_palm
from thenar.lab.drawing.patterns import FAMILIES
from thenar.lab.drawing.situations import in_a_glove, under_a_lamp, with_a_note, with_a_stamp, with_henna
from thenar.lab.drawing.spoiling import smudged
from thenar.lab.fitting.conditions import faded, under, with_creases_blanked
from thenar.lab.fitting.trials import Shown
from thenar.matching.scale import to_score

SHARED = {
    "broad bands": partial(under_a_lamp, spacing=0.4),
    "fine bands": partial(under_a_lamp, spacing=0.15),
    "stamp": with_a_stamp,
    "henna": with_henna,
    "faded henna": partial(with_henna, strength=0.3),
    "faint henna": partial(with_henna, strength=0.12),
}


def grey(picture):
    return cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)


@cache
def real_hands():
    """For each: a palm to enrol, another picture, and its palm."""
    pictures = [[cv2.imread(files[at], cv2.IMREAD_COLOR_RGB) for at in (0, -1)] for files in real_set("coep")[:5]]
    small = [[resized(picture, 640 / picture.shape[1]) for picture in pair] for pair in pictures]
    return [(palm_of(first), second, palm_of(second)) for first, second in small]


def real_crops(count):
    return [cv2.imread(files[0], cv2.IMREAD_COLOR_RGB) for files in real_set("tongji")[:count]]


def fools_the_unwary(result):
    """By the first alignment: the findings may be those of a second, with the pattern peeled off."""
    (layers,) = Shown(result.second).meets([Shown(result.first)])
    return to_score(next(layers).likeness) >= 0.5


@pytest.mark.parametrize("name", ["note", *SHARED])
def test_the_owner_is_recognised_under_a_pattern(name):
    change = SHARED.get(name, with_a_note)
    assert matches(palm_of(change(hand(1), palm_of(hand(1)).roi, np.random.default_rng(0))), enrolled(1))


@pytest.mark.parametrize("name", SHARED)
def test_real_people_who_share_a_pattern_stay_strangers_and_most_are_recognised(name):
    random = np.random.default_rng(0)
    marked = [palm_of(SHARED[name](picture, palm.roi, random)) for _, picture, palm in real_hands()]
    assert max(thenar.compare(*pair).score for pair in combinations(marked, 2)) < 0.3
    recognised = sum(matches(palm, sample) for palm, (sample, *_) in zip(marked, real_hands(), strict=True))
    assert recognised >= 4


def test_no_family_of_patterns_lets_a_stranger_in():
    random, results = np.random.default_rng(0), []
    for palms in ([palm for *_, palm in real_hands()[:4]], [palm_of(crop, "roi") for crop in real_crops(4)]):
        for pattern in (family(random) for family in FAMILIES):
            shown = (under(pattern, faded(palm, 0.25), random) for palm in palms)  # or few patterns would fool anyone
            results += [thenar.compare(*pair) for pair in pairwise(shown)]
    assert sum(map(fools_the_unwary, results)) > 5
    assert max(result.score for result in results) < 0.4


def test_designs_no_stronger_than_creases_are_no_evidence_in_ready_crops():
    random, results = np.random.default_rng(0), []
    for design in (with_henna, with_a_stamp):
        for contrast, strength in product((0.5, 0.1), (0.03, 0.05, 0.08, 0.15, 0.3)):
            faint = (levels(128 + contrast * (crop - 128.0)) for crop in real_crops(8))
            crops = (grey(design(crop, WHOLE_PICTURE * len(crop), random, strength)) for crop in faint)
            palms = [seen.palm for crop in crops if not (seen := inspect([png(crop)], "roi")).refusal]
            results += [thenar.compare(*pair) for pair in pairwise(palms)]
    assert any(map(fools_the_unwary, results))
    assert max(result.score for result in results) < 0.3


def test_dirt_is_no_evidence_in_crops_that_were_cut_from_different_places():
    random, palms = np.random.default_rng(0), []
    for crop in real_crops(8):
        left, top = random.integers(0, 12, 2)
        picture, frame = np.full((140, 140), 128, np.uint8), np.s_[top : top + 128, left : left + 128]
        picture[frame] = levels(128 + 0.5 * (grey(crop) - 128.0))
        palms.append(palm_of(smudged(picture, random)[frame], "roi"))
    results = [thenar.compare(*pair) for pair in pairwise(palms)]
    assert any(map(fools_the_unwary, results))
    assert max(result.score for result in results) < 0.3


def test_an_unmoved_hand_matches_itself_in_other_light_and_cannot_enrol_twice():
    for picture in (hand(1), *(picture for _, picture, _ in real_hands()[:2])):
        gallery = thenar.Gallery()
        gallery.enroll("first", picture)
        dimmer = levels(picture * np.linspace(1, 0.9, picture.shape[1])[:, None])
        assert gallery.verify("first", dimmer).score > 0.8
        with pytest.raises(thenar.ThenarError, match="already enrolled"):
            gallery.enroll("second", dimmer)


def test_a_sample_whose_creases_were_blanked_still_matches():
    random = np.random.default_rng(0)
    assert all(matches(palm, with_creases_blanked(sample, random)) for sample, _, palm in real_hands())


def test_a_dense_design_that_fills_a_ready_crop_is_refused_or_seen_through():
    random, crops = np.random.default_rng(0), real_crops(4)
    found = [inspect([png(with_henna(crop, WHOLE_PICTURE * len(crop), random, 0.5))], "roi") for crop in crops]
    assert {seen.refusal.code for seen in found if seen.refusal} == {"marked_palm"}
    taken = [seen.palm for seen in found if not seen.refusal]
    assert not any(matches(*pair) for pair in combinations(taken, 2))


@pytest.mark.parametrize(("shown", "strength"), [(np.asarray, 1), (grey, 0.4)])
def test_a_patterned_glove_is_refused(shown, strength):
    seen = find_palm(hand(1)).skeleton  # under a pattern, the networks often give up first
    gloved = shown(in_a_glove(hand(1), palm_of(hand(1)).roi, np.random.default_rng(0), strength))
    assert inspect_pictures([decode(png(gloved))], "hand", seen).refusal.code == "marked_palm"


def test_ink_is_left_out_of_the_lines_and_stays_in_the_stored_crop():
    bare = palm_of(hand(1))
    inked = palm_of(with_a_note(hand(1), bare.roi, np.random.default_rng(0)))
    is_hidden = [palm.creases[0].palm & (palm.creases[0].map == 0) for palm in (bare, inked)]
    assert is_hidden[1].sum() > is_hidden[0].sum() + 50
    assert inked.crop[CORE].all()
