"""The rigid alignment of two line maps: the shift, turn and zoom under which they fit best.

A sample's middle is cut into blocks, and each block is correlated with the probe at every shift. A pose predicts one
shift for each block, so its fit is a sum of looked-up values, and thousands of poses cost one sparse product. This
runs at half the map's resolution, and is quick enough to sift a shortlist.
"""

from functools import cache
from itertools import product

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from thenar.common.arrays import Floats
from thenar.imaging.creases import MAP_SIZE

# Lengths are in pixels of the halved map.
_BLOCKS, _BLOCK = 4, 8
_MARGIN = (MAP_SIZE // 2 - _BLOCKS * _BLOCK) // 2
_WIDEST_TURN, _TURN_STEP = np.radians(19), np.radians(5)  # a step moves the outer blocks by one pixel
_WIDEST_ZOOM, _ZOOM_STEP = 0.245, 0.08  # logarithms
_BATCH = 24  # samples whose correlations stay in the processor's cache


class PoseFinder:
    """Finds the pose of one probe against any number of samples."""

    def __init__(self, probe: Floats, reach: int) -> None:
        """`reach` is the longest shift, in pixels of the halved map."""
        self._reach, span = reach, 2 * reach + 1
        padded = np.pad(_halving() @ probe @ _halving().T, reach - _MARGIN)
        # Copying the sideways shifts first puts each window in one run of memory, which is far quicker to copy.
        sideways = np.ascontiguousarray(sliding_window_view(padded, span, axis=1).swapaxes(0, 1))
        shifted = sliding_window_view(sideways, span, axis=1).transpose(1, 0, 3, 2)
        self._shifted = _by_block(shifted).reshape(_BLOCKS**2, _BLOCK**2, span**2).swapaxes(1, 2)

    def find(self, samples: Floats) -> tuple[Floats, Floats]:
        """For maps [n, size, size]: how well each fits [n], and at which pose [n, 2, 3].

        A pose takes a sample's pixels to the probe's, both measured from the centre of the map.
        """
        poses, sums = _poses(self._reach)
        best = []
        for start in range(0, len(samples), _BATCH):
            fits = sums @ self._block_fits(samples[start : start + _BATCH])
            at = fits.argmax(axis=0)
            best.append((fits[at, np.arange(len(at))], at))
        fit, pose = map(np.concatenate, zip(*best, strict=True))
        return fit, poses[pose]

    def _block_fits(self, samples: Floats) -> Floats:
        """[blocks * shifts, n]: each block's squared correlation at each shift, in units of its own chance level."""
        to_core = _halving()[_MARGIN:-_MARGIN]
        cores = (to_core @ samples @ to_core.T).transpose(1, 2, 0)
        correlations = self._shifted @ _by_block(cores)
        chance = np.einsum("bsn,bsn->bn", correlations, correlations) / correlations.shape[1]
        np.maximum(correlations, 0, out=correlations)
        correlations *= correlations
        correlations /= chance[:, None] + 0.05 * chance.mean(axis=0) + 1e-9
        return correlations.reshape(-1, len(samples))


@cache
def _halving() -> Floats:
    """The matrix that smooths and halves one axis."""
    smoothed = cv2.GaussianBlur(np.eye(MAP_SIZE, dtype=np.float32), (5, 1), 0.7)
    return np.asarray((smoothed[::2] + smoothed[1::2]) / 2, np.float32)


def _by_block(core: Floats) -> Floats:
    """Regroup [rows, columns, ...] as [blocks, pixels of a block, ...]."""
    rest = core.shape[2:]
    blocks = core.reshape(_BLOCKS, _BLOCK, _BLOCKS, _BLOCK, *rest).swapaxes(1, 2)
    return np.ascontiguousarray(blocks).reshape(_BLOCKS**2, _BLOCK**2, *rest)


@cache
def _poses(reach: int) -> tuple[Floats, sparse.csr_array]:
    """Every pose tried [poses, 2, 3], and the matrix that sums the blocks' fits for each."""
    span = 2 * reach + 1
    steps, shifts = np.arange(-3, 4), np.arange(-reach, reach + 1)
    grid = np.array(list(product(steps * _TURN_STEP, steps * _ZOOM_STEP, shifts, shifts)))
    # A palm is seldom far off in every way at once, so the corners of the grid are left out.
    likely = np.linalg.norm(grid / [_WIDEST_TURN, _WIDEST_ZOOM, reach + 1.3, reach + 1.3], axis=1) <= 1
    turn, zoom, x, y = grid[likely].T
    spin = np.exp(zoom + 1j * turn)

    middles = (np.arange(_BLOCKS) - (_BLOCKS - 1) / 2) * _BLOCK
    centres = (middles + 1j * middles[:, None]).ravel()
    moves = np.rint((spin[:, None] - 1) * centres + (x + 1j * y)[:, None])
    pose, block = np.nonzero(np.maximum(abs(moves.real), abs(moves.imag)) <= reach)
    shift = (moves.imag + reach) * span + moves.real + reach
    entries = (np.ones(len(pose), np.float32), (pose, block * span**2 + shift[pose, block].astype(int)))
    sums = sparse.csr_array(entries, shape=(len(spin), _BLOCKS**2 * span**2))

    poses = np.stack([spin.real, -spin.imag, 2 * x, spin.imag, spin.real, 2 * y], axis=1)
    return poses.reshape(-1, 2, 3).astype(np.float32), sums
