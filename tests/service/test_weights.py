"""What a process searches with is always equation 13's solution for the users who are enrolled."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, example, given
from hypothesis import settings as effort
from hypothesis import strategies as st

from tests.matching.test_relm import equation_13
from tests.service.calls import direct, rows, settings_for, shots
from thenar.engine.enrolment import MAX_SAMPLES
from thenar.features.extraction import Extractor
from thenar.features.methods import HIDDEN_NODES, REGULARISATION
from thenar.imaging.acquisition import acquire
from thenar.matching.relm import on_grid
from thenar.service import cache
from thenar.service.roster import EXACT_USERS, Member, Roster
from thenar.service.screen import BLOCK
from thenar.store import tables, weights
from thenar.store.templates import UserTemplates

STEPS = st.tuples(st.sampled_from(["add", "add", "replace", "delete"]), st.integers(0, 3), st.booleans())


def hidden_of(images):
    palms = [acquire([image], "roi") for image in images]
    return np.array([Extractor().probe(palm).hidden for palm in palms])


@effort(derandomize=True, deadline=None, max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(steps=st.lists(STEPS, min_size=5, max_size=9), matrix_samples=st.sampled_from([5, weights.MATRIX_SAMPLES]))
@example([*(("add", palm, palm < 2) for palm in range(4)), ("delete", 1, True), ("add", 0, False)], 5)
def test_after_any_changes_the_outputs_are_those_of_equation_13(monkeypatch, steps, matrix_samples):
    monkeypatch.setattr(weights, "MATRIX_SAMPLES", matrix_samples)
    enrolled, probes = {}, hidden_of(shots(0, 50) + shots(9, 0))
    with tempfile.TemporaryDirectory() as folder:
        settings = settings_for(Path(folder))
        with direct(settings) as one, direct(settings) as two:
            for number, (action, palm, first) in enumerate([*steps, ("add", 4, True)]):
                service, user_id, images = one if first else two, str(palm), shots(palm, 2 * number, 2 * number + 1)
                if action == "add":
                    service.enroll(user_id, images, "append" if user_id in enrolled else "enroll")
                    enrolled[user_id] = enrolled.get(user_id, []) + images
                elif action == "replace":
                    service.enroll(user_id, images, "replace")
                    enrolled[user_id] = images
                elif enrolled.pop(user_id, None):
                    service.delete(user_id)
                service.service.cache.index(service.gallery)

            hidden = hidden_of([image for images in enrolled.values() for image in images])
            owners = [column for column, images in enumerate(enrolled.values()) for _ in images]
            expected = probes @ equation_13(on_grid(hidden), owners, REGULARISATION)
            with direct(settings) as restarted:
                for service in (one, two, restarted):
                    service.service.cache.tidy(idle_seconds=300)
                    index = service.service.cache.index(service.gallery)
                    outputs = index.outputs(probes)[:, [index.roster.columns[user_id] for user_id in enrolled]]
                    assert len(index) == len(enrolled)
                    assert outputs == pytest.approx(expected, abs=1e-4)


def test_the_stored_rows_are_the_extractors_to_16_bits():
    hidden = hidden_of(shots(1))
    assert on_grid(hidden) == pytest.approx(hidden, abs=2**-16)


def test_a_large_rosters_best_outputs_are_exact_after_changes():
    random = np.random.default_rng(0)

    def newcomers(numbers):
        rows = on_grid(random.normal(0.5, 0.03, (len(numbers), 1, HIDDEN_NODES)).astype(np.float32))
        return [UserTemplates(str(number), own, np.empty(len(own))) for number, own in zip(numbers, rows, strict=True)]

    roster = Roster().updated(changed=newcomers(range(EXACT_USERS)))
    roster = roster.updated(changed=newcomers(range(20, 2 * BLOCK + 5)))
    roster = roster.updated(gone=map(str, range(0, 700, 70)), changed=newcomers([3, 5000]))
    queries = random.standard_normal((4, HIDDEN_NODES), np.float32)
    exact = queries @ np.array([member.vector for member in roster.members]).T
    products, best = roster.products(queries), np.argsort(-exact)[:, :3]
    assert np.take_along_axis(products, best, 1) == pytest.approx(np.take_along_axis(exact, best, 1), abs=1e-3)
    assert np.abs(products - exact).max() < 0.2 * exact.std(axis=1).min()
    assert [roster.columns[member.user_id] for member in roster.members] == list(range(2 * BLOCK - 4))


@pytest.mark.parametrize("samples", [1, 3, MAX_SAMPLES])
def test_a_users_vector_is_held_exactly(samples):
    hidden = on_grid(np.random.default_rng(0).random((samples, HIDDEN_NODES), np.float32))
    member = Member.of(UserTemplates("alice", hidden, np.empty(samples)))
    assert np.array_equal(member.vector, hidden.sum(axis=0, dtype=np.float64))


def test_a_small_gallery_has_no_matrix_in_memory_or_on_disk(tmp_path):
    with direct(settings_for(tmp_path)) as service:
        service.enroll("alice", shots(1))
        inverse = service.service.cache.index(service.gallery).inverse
    assert np.size(inverse.base) + inverse.corrections.size == 1 + 3 * HIDDEN_NODES
    assert rows(settings_for(tmp_path), tables.weights) == []


def test_an_idle_gallery_leaves_memory_unless_it_is_large(tmp_path, monkeypatch):
    with direct(settings_for(tmp_path)) as service:
        held = service.service.cache
        service.enroll("alice", shots(1, 0))
        assert service.who(1) == "alice"
        held.tidy(idle_seconds=300)
        assert len(held.held()) == 1
        held.tidy(idle_seconds=0)
        assert held.held() == []

        assert service.who(1) == "alice"
        monkeypatch.setattr(cache, "RESIDENT_USERS", 1)
        held.tidy(idle_seconds=0)
        assert len(held.held()) == 1
