import weakref
from dataclasses import replace
from functools import cache
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

import thenar
from tests.imaging.pictures import hand, levels, resized
from tests.palms import png, real_set
from thenar.common.interruption import interruptible
from thenar.engine.reading import samples_in, showing_of
from thenar.engine.showing import judge
from thenar.imaging.crop import CORE
from thenar.lab.drawing.palm import draw_palm
from thenar.lab.drawing.situations import out_of_focus
from thenar.lab.drawing.spoiling import dirty
from thenar.matching.merging import FRAMES_MERGED, frames_worth_merging


def wavering(picture, count, grain, seed=0):
    random, frames = np.random.default_rng(seed), []
    for _ in range(count):
        shift = np.column_stack([np.eye(2), random.normal(0, 1.5, 2)])
        moved = cv2.warpAffine(picture, shift, picture.shape[1::-1], None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT)
        frames.append(levels(moved + random.normal(0, grain, picture.shape[:2] + (1,) * (picture.ndim - 2))))
    return frames


@cache
def filmed(identity, count=8, grain=12):
    return tuple(map(png, wavering(resized(hand(identity), 0.5), count, grain, seed=identity)))


def test_a_burst_is_better_evidence_than_any_of_its_frames():
    sample = thenar.read(hand(1, 1))
    singly = [thenar.compare(sample, frame).findings[0].likeness for frame in filmed(1)]
    assert thenar.compare(sample, filmed(1)).findings[0].likeness > max(singly) + 2


def test_merging_ready_crops_takes_out_their_noise():
    frames = wavering(draw_palm(1), 8, grain=16)
    merged, single = (thenar.read(image, "roi").crop[CORE][0, 8:-8, 8:-8] for image in (frames, frames[4]))
    assert cv2.Laplacian(merged, cv2.CV_32F).std() < 0.5 * cv2.Laplacian(single, cv2.CV_32F).std()


def test_good_frames_are_merged_from_fewer_than_poor_ones():
    good, poor = ([replace(thenar.read(draw_palm(1), "roi"), quality=quality)] * 2 for quality in (0.9, 0.2))
    assert frames_worth_merging(good) < frames_worth_merging(poor) == frames_worth_merging([]) == FRAMES_MERGED


@pytest.mark.parametrize("order", ["11114444", "14141414", "41111111"])
def test_frames_of_two_palms_are_never_merged(order):
    burst = [filmed(int(identity))[number] for number, identity in enumerate(order)]
    samples = samples_in(showing_of(burst), "hand")
    scores = [[thenar.compare(hand(identity, 1), palm).score for palm in samples] for identity in (1, 4)]
    weaker, stronger = sorted(scores, key=max)
    assert max(weaker) < 0.3 < 0.7 < min(stronger)


def test_unusable_frames_are_passed_over():
    wall = png(np.full((360, 480, 3), 90, np.uint8))
    assert thenar.compare(hand(1, 1), [wall, b"no picture", filmed(1)[0][:900], *filmed(1)[:2], wall]).match


def test_a_burst_holds_one_decoded_frame_at_a_time(monkeypatch):
    decoded, held, decode = [], [], judge.decode

    def noted(*file):
        held.append(sum(earlier() is not None for earlier in decoded))
        picture = decode(*file)
        decoded.append(weakref.ref(picture.pixels))
        return picture

    monkeypatch.setattr(judge, "decode", noted)
    thenar.read(filmed(1) * 6)
    assert len(decoded) <= 12
    assert max(held) <= 1


def test_a_burst_is_stopped_between_its_frames():
    check = Mock(side_effect=[None, None, TimeoutError])
    with interruptible(check), pytest.raises(TimeoutError):
        thenar.read(filmed(1))


def test_a_burst_without_a_usable_frame_names_the_main_cause():
    blurred = png(cv2.GaussianBlur(resized(hand(1), 0.5), (0, 0), 9))
    with pytest.raises(thenar.UnusableImageError) as raised:
        thenar.read([b"no picture", blurred, blurred, blurred])
    assert raised.value.code == "too_blurry"


@pytest.mark.parametrize(("frames", "samples"), [(2, 1), (8, 2), (16, 3)])
def test_a_burst_enrols_as_a_few_samples_and_a_retry_adds_none(frames, samples):
    gallery, burst = thenar.Gallery(), filmed(1, frames, grain=2)
    assert (gallery.enroll("alice", burst).added, gallery.enroll("alice", burst).added) == (samples, 0)
    assert gallery.identify(hand(1, 1)).user_id == "alice"


def test_dirt_that_a_burst_smears_admits_no_stranger():
    palms = [
        thenar.read([dirty(frame, None) for frame in wavering(draw_palm(identity), 5, 8, identity)], "roi")
        for identity in range(10)
    ]
    assert max(thenar.compare(first, second).score for n, first in enumerate(palms) for second in palms[:n]) < 0.35


@pytest.mark.parametrize("grain", [0, 4])
@pytest.mark.parametrize("blur", [0.01, 0.02, 0.03, 0.05])
def test_a_blurred_enrolment_is_told_so_or_else_serves_its_owner(blur, grain):
    for files in real_set("coep")[:3]:
        picture, gallery = cv2.imread(files[0], cv2.IMREAD_COLOR_RGB), thenar.Gallery()
        blurred = out_of_focus(picture, thenar.read(picture).roi, np.random.default_rng(0), blur, grain)
        try:
            gallery.enroll("alice", blurred)
            outcome = gallery.identify(files[-1]).user_id
        except thenar.UnusableImageError as refusal:
            outcome = refusal.code
        assert outcome in {0.01: ["alice"], 0.05: ["too_blurry"]}.get(blur, ["alice", "too_blurry"])


def test_a_webcam_knows_the_hand_on_other_days():
    (files,) = real_set("webcam")
    visits = [files[start : start + 25] for start in range(0, len(files), 25)]
    bursts = [[thenar.read(visit[start : start + 8]) for start in (0, 8, 16)] for visit in visits]
    recognised = []
    for number, visit in enumerate(visits):
        gallery = thenar.Gallery()
        gallery.enroll("member", visit)
        recognised += [gallery.identify(palm).match for day in bursts if day is not bursts[number] for palm in day]
    assert np.mean(recognised) >= 0.97
