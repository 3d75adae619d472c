"""A picture and a palm square to one band of a crop."""

import numpy as np

from thenar.arrays import Pixels
from thenar.imaging.colour import grey_of_skin
from thenar.imaging.crop import CORE_SIZE, CROP_SIZE, UNSEEN, with_margin
from thenar.imaging.geometry import Square
from thenar.imaging.skin import background


def cut_out(pixels: Pixels, palm: Square) -> Pixels:
    square = palm.moved(scale=CROP_SIZE / CORE_SIZE)
    contents = square.cut(pixels, CROP_SIZE)
    seen = square.within(pixels, CROP_SIZE) & ~background(contents)
    return np.where(seen, np.maximum(grey_of_skin(contents), UNSEEN + 1), np.uint8(UNSEEN))


def ready_made(pixels: Pixels) -> Pixels:
    """The crop of a picture that is already a palm square."""
    return with_margin(grey_of_skin(pixels))
