from functools import cache

import numpy as np
import pytest

from thenar.features.extraction import Extractor
from thenar.features.methods import HIDDEN_NODES, REGULARISATION
from thenar.imaging.crop import WHOLE_PICTURE, with_margin
from thenar.lab.drawing import draw_palm
from thenar.matching import relm
from thenar.matching.search import score, search


@cache
def probe(identity, shot, right=0):
    return Extractor().probe(with_margin(np.roll(draw_palm(identity, shot), right, axis=1))[None], WHOLE_PICTURE)


class Gallery:
    def __init__(self, identities):
        self.templates = [probe(identity, shot=user % 2).template for user, identity in enumerate(identities)]
        hidden = np.array([template.hidden for template in self.templates]).reshape(-1, HIDDEN_NODES)
        self.outputs = relm.fit(hidden, range(len(hidden)), REGULARISATION).outputs

    def lines(self, user):
        return self.templates[user].lines[None]


@pytest.fixture(scope="module")
def crowd():
    return Gallery(range(300))


@pytest.mark.parametrize("users", [0, 1, 2, 5])
def test_small_galleries_admit_no_stranger(users):
    gallery = Gallery(range(users))
    assert [search(probe(stranger, 0), gallery, 0.5) for stranger in range(1000, 1010)] == [[]] * 10


def test_a_search_gives_the_score_of_a_verification(crowd):
    assert search(probe(42, 2), crowd, 0.5) == [(42, score(probe(42, 2), crowd.lines(42)))]
    assert search(probe(1000, 2), crowd, 0.5) == []


def test_palms_that_lie_off_centre_are_still_found(crowd):
    probes = [probe(identity, identity % 2, right=16) for identity in range(20)]
    assert any(crowd.outputs(each.template.hidden[None]).argmax() != user for user, each in enumerate(probes))
    assert [search(each, crowd, 0.5)[0].user for each in probes] == list(range(20))


def test_one_palm_under_several_ids_gives_the_best_first():
    gallery = Gallery([7, 1, 2, 7, 3, 4, 5])
    assert [found.user for found in search(probe(7, 1), gallery, 0.5, top_k=5)] == [3, 0]
    assert [found.user for found in search(probe(7, 1), gallery, 0.5)] == [3]
