import cv2
import numpy as np

from thenar.lab.drawing.palm import draw_palm


def test_the_same_numbers_give_the_same_picture_and_others_do_not():
    picture = draw_palm(3, 1)
    assert (picture.shape, picture.dtype) == ((128, 128), np.uint8)
    assert np.array_equal(picture, draw_palm(3, 1))
    assert not np.array_equal(picture, draw_palm(3, 2))
    assert not np.array_equal(picture, draw_palm(4, 1))


def test_a_larger_size_is_the_same_palm_in_more_pixels():
    reduced = cv2.resize(draw_palm(3, 1, size=384), (128, 128), interpolation=cv2.INTER_AREA)
    assert np.corrcoef(reduced.ravel(), draw_palm(3, 1).ravel())[0, 1] > 0.97
