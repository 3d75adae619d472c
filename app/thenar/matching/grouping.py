"""Which of several samples show the same palm."""

from collections.abc import Sequence

import numpy as np

from thenar.common.arrays import Codes
from thenar.features.line_code import Views
from thenar.matching.comparer import Comparer
from thenar.matching.scale import SAME_PALM_SCORE


def matching_groups(lines: Sequence[Codes], images: Sequence[int]) -> list[list[int]]:
    """The positions of samples, grouped by palm and in order. A sample that matches two groups joins them."""
    groups = [[0]]
    for position in range(1, len(lines)):
        comparer, joined, apart = Comparer(Views.unpacked(lines[position])), [position], []
        for group in groups:
            is_of_burst = any(images[other] == images[position] for other in group)
            if is_of_burst or comparer.reaches(np.stack([lines[other] for other in group]), SAME_PALM_SCORE):
                joined += group
            else:
                apart.append(group)
        groups = [*apart, sorted(joined)]
    return sorted(groups)
