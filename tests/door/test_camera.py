import itertools
import time
from contextlib import closing

import numpy as np
import pytest

from tests.films import NOBODY, NetworkCamera, save_film
from thenar.door.camera import frames_from
from thenar.errors import ThenarError


def grey(level):
    return np.full_like(NOBODY, level)


def level_of(frame):
    return np.asarray(frame).mean()


def test_a_film_is_read_at_ten_frames_a_second_in_its_own_colours(tmp_path):
    frames = list(frames_from(save_film(tmp_path / "a film %d.avi", [NOBODY] * 60, rate=30)))
    assert len(frames) == pytest.approx(20, abs=1)
    assert np.allclose(frames[0], NOBODY, atol=4)


@pytest.mark.parametrize("name", ["missing.mp4", "notes.txt", "."])
def test_what_is_no_film_is_refused(tmp_path, name):
    (tmp_path / "notes.txt").write_text("no film")
    with pytest.raises(ThenarError) as refused:
        next(frames_from(tmp_path / name))
    assert refused.value.code == "bad_source"


def test_frames_that_waited_for_a_busy_door_are_dropped():
    with NetworkCamera(lambda: grey(50)) as camera, closing(frames_from(camera.url)) as frames:
        assert level_of(next(frames)) == pytest.approx(50, abs=4)
        time.sleep(1)
        camera.scene = lambda: grey(200)
        time.sleep(3)
        assert level_of(next(frames)) == pytest.approx(200, abs=4)


def test_a_lost_stream_is_taken_up_again(caplog):
    def scene():
        return grey(200) if "no pictures" in caplog.text else None

    with NetworkCamera(lambda: grey(50)) as camera, closing(frames_from(camera.url)) as frames:
        next(frames)
        camera.scene = scene
        assert any(level_of(frame) > 190 for frame in itertools.islice(frames, 50))
    assert "The camera is back" in caplog.text
    assert "hush-hush" not in caplog.text
