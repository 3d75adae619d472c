import numpy as np
import pytest

from thenar.errors import ThenarError
from thenar.lab.dataset import Presentation
from thenar.lab.evaluation.splits import Split


def presentations(**palms):
    return [Presentation(owner, name, None) for owner, names in palms.items() for name in names.split()]


TWO_VISITS = presentations(a="1_1 1_2 1_3 2_1 2_2", b="1_1 2_1", c="2_1")


@pytest.mark.parametrize(
    ("split", "expected"),
    [
        ("visits", [([0, 1, 2], [3, 4]), ([5], [6]), ([], [7])]),
        ("visits:2", [([0, 1], [3, 4]), ([5], [6]), ([], [7])]),
        ("first:2", [([0, 1], [2, 3, 4]), ([5, 6], []), ([7], [])]),
    ],
)
def test_divisions(split, expected):
    assert Split.parse(split).divide(TWO_VISITS, np.random.default_rng(0)) == expected


def test_a_random_split_varies_and_uses_each_image_once():
    random = np.random.default_rng(0)
    draws = [Split.parse("random:2").divide(TWO_VISITS, random)[0] for _ in range(20)]
    assert all(len(enrolled) == 2 and sorted(enrolled + probes) == [0, 1, 2, 3, 4] for enrolled, probes in draws)
    assert {image for draw in draws for image in draw.enrolled} == {0, 1, 2, 3, 4}


@pytest.mark.parametrize(
    ("names", "split"),
    [
        ("1_1 2_1", "visits:3"),
        ("1_1 2_1 3_1", "visits:3"),
        ("1_1 2_1 extra", "first:2"),
        ("a b c d e f", "first:3"),
        ("1_1 1_2 1_3", "first:2"),
        ("2024_1 2025_1", "first:1"),
    ],
)
def test_the_usual_split_leaves_probes(names, split):
    assert str(Split.usual(presentations(a=names, b=names))) == split


def test_a_name_that_begins_with_the_palms_number_is_no_visit():
    assert str(Split.usual(presentations(a="001_1 001_2 001_3", b="002_1 002_2 002_3"))) == "first:2"


@pytest.mark.parametrize("text", ["", "first", "first:0", "random:-1", "visits:", "half:2", "first:2.5"])
def test_a_misspelt_split_is_refused(text):
    with pytest.raises(ThenarError, match="--split takes"):
        Split.parse(text)


def test_visits_must_be_named():
    with pytest.raises(ThenarError, match=r"a/left\.jpg does not"):
        Split.parse("visits").divide(presentations(a="1_1.jpg left.jpg"), np.random.default_rng(0))
