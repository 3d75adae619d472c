import json

import numpy as np
import pytest

from tests.palms import drawn
from thenar.common.fitted import Perceptron, coefficients
from thenar.imaging.quality import SIGNS
from thenar.lab.fitting.descent import fit_perceptron
from thenar.lab.fitting.observations import PAIR, observations_of
from thenar.lab.fitting.people import half_of, people_in
from thenar.lab.fitting.score import Tail, fit_score
from thenar.matching.measures import Measures


def test_the_few_measures_that_matter_are_found_and_survive_saving():
    measures = np.random.default_rng(0).normal(5, 3, (400, 6))
    true = Perceptron(np.array([[0, 2, 0, 0, -1, 0.0]]).T, np.array([-4.0]), np.array([-1.0]), 7)
    names, wanted = list("abcdef"), true(measures)
    model = fit_perceptron(measures, lambda got: (np.sum((got - wanted) ** 2), 2 * (got - wanted)), [-1], 2, decay=0)
    saved = json.loads(json.dumps(model.to_json(names)))
    assert saved["hinges"][0]["weights"] == pytest.approx({"b": 2, "e": -1}, abs=0.01)
    np.testing.assert_allclose(Perceptron.from_json(saved, names)(measures), wanted, atol=0.02)


@pytest.mark.parametrize("draw", ["normal", "exponential"])
def test_a_tail_promises_no_more_than_unseen_values_keep(draw):
    values = getattr(np.random.default_rng(0), draw)(size=2_000_000)
    tail = Tail.of(values[:50_000], share=0.01)
    for tenfolds in (3, 4, 5):
        assert tenfolds - 1.5 < tail.evidence(np.quantile(values, 1 - 10.0**-tenfolds)) < tenfolds + 0.2


def test_the_fitted_score_admits_owners_and_stops_strangers_who_only_agree():
    random = np.random.default_rng(0)

    def pairs(count, agreement, on_skin):
        made = np.zeros(count, PAIR)
        made["is_wide"], made["measures"] = np.arange(count) % 2, random.normal(size=(count, len(Measures._fields)))
        made["measures"][:, :2] += agreement, on_skin
        return made

    seen = {"strangers": pairs(4000, 5, 0), "other_hands": pairs(200, 6, 0), "owners": pairs(300, 20, 9)}
    fitted = fit_score(
        seen | {"owners_under_patterns": pairs(50, 20, 8), "strangers_under_patterns": pairs(4000, 20, 0)}
    )
    assert fitted["likeness"]["mirrored"] < 0
    model = Perceptron.from_json(fitted["patterns"], Measures._fields)
    assert np.median(model(pairs(200, 20, 9)["measures"])) > 5
    assert np.mean(model(pairs(2000, 20, 0)["measures"]) > 5) < 0.005


def test_a_folder_of_palms_gives_every_kind_of_observation_from_one_half(tmp_path):
    for identity in range(8):
        (tmp_path / str(identity)).mkdir()
        for shot in range(3):
            (tmp_path / str(identity) / f"1_{shot}.png").write_bytes(drawn(identity, shot))
    assert (half_of("abcdef", "fitted"), half_of("abcdef", "unseen")) == (list("abef"), list("cd"))
    seen = observations_of(people_in(tmp_path, "roi", "fitted"), effort=2)
    assert (len(seen.strangers), len(seen.strangers_under_patterns), len(seen.owners_under_patterns)) == (6, 6, 2)
    assert min(each.agreement for each in seen.owners) > max(each.agreement for each in seen.strangers)
    assert {len(picture) for picture in seen.pictures} == {len(SIGNS) + 1}


def test_the_shipped_models_name_only_known_measures():
    for stored, names in (
        (coefficients("score")["patterns"], Measures._fields),
        (coefficients("quality"), SIGNS),
    ):
        assert {name for hinge in stored["hinges"] for name in hinge["weights"]} <= set(names)
