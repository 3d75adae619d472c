"""Indexes that find the palms whose vectors have the largest products with a query.

An index never changes: a change makes another that shares most of its memory, so searches need no lock. Vectors are
filed under their user's key, a whole number that is not negative, and a user has a vector for each palm.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import faiss
import numpy as np
from numpy.typing import NDArray

from thenar.common.arrays import Floats

Keys = NDArray[np.int64]

TRAINING_USERS = 4096  # a smaller gallery is searched exactly, and needs no training
SEGMENT = 16_384  # vectors; a change copies only the segments that it touches
BATCH = 2048  # users whose vectors are asked for at once

_AXES = 800  # at most, of a compressed vector
_BLOCK = 96  # axes that are whitened at once
_QUIET_AXIS = 0.05  # the training vectors' energy along an axis, below which it is noise and is not lifted further
_WIDEST_VALUE = 2.7  # standard deviations that the 16 levels of a coordinate span, to either side
_REFINED = 1024  # for each query, the scan's best that are looked at again; at least k of each segment
_GONE = -1  # the key of a vector that no search may return, and FAISS's own mark for no result


class Entries(NamedTuple):
    keys: Keys  # [palms]
    vectors: Floats  # [palms, dimensions]


@dataclass(frozen=True)
class ExactIndex:
    entries: Entries

    @property
    def keys(self) -> Keys:
        return self.entries.keys

    @property
    def needs_training(self) -> bool:
        return len(self.keys) >= TRAINING_USERS and len(np.unique(self.keys)) >= TRAINING_USERS

    def best(self, queries: Floats, k: int) -> list[int]:
        """The k users with a vector that stands highest, in standard deviations, for any of the queries."""
        products = queries @ self.entries.vectors.T
        products -= products.mean(axis=1, keepdims=True)
        products /= products.std(axis=1, keepdims=True) + np.finfo(np.float32).tiny
        return _best_keys(self.keys, products.max(axis=0), k)

    def changed(self, gone: Keys, added: Entries) -> Self:
        """The index without the erased users, and with these vectors in place of any that their users had."""
        kept = ~np.isin(self.keys, np.concatenate([gone, added.keys]))
        keys = np.concatenate([self.keys[kept], added.keys])
        return type(self)(Entries(keys, np.vstack([self.entries.vectors[kept], added.vectors])))

    def purged(self) -> Self:
        return self


@dataclass(frozen=True)
class CompressedIndex:
    """Vectors of unit length in a whitened space: a bit an axis for FAISS's fast scan, and four bits to refine it.

    RELM's inverse magnifies the axes along which palms differ least. Rounding would drown those, unless all axes are
    first made equally wide. That whitening is all that is trained, on a sample of the gallery's own users.
    """

    whitening: Floats  # [dimensions, axes], for vectors; zero above its diagonal
    colouring: Floats  # [dimensions, axes], for queries, so that products stay as they were
    trained_on: Keys
    segments: tuple["_Segment", ...] = ()
    needs_training: bool = False  # a user of the sample was erased, and the whitening still owes something to them

    @classmethod
    def trained(cls, sample: Entries) -> Self:
        vectors = sample.vectors.astype(np.float64)
        energies, axes = np.linalg.eigh(vectors.T @ vectors)
        widths, axes = np.sqrt(energies[-_AXES:] + _QUIET_AXIS), axes[:, -_AXES:]
        # Any turn of the whitened space will do. This one makes the matrix triangular, which nearly halves the work of
        # a start. The padding is to whole bytes.
        padding = (0, 0), (0, -len(widths) % 8)
        turn, triangle = np.linalg.qr(np.pad(axes / widths, padding).T, mode="complete")
        colouring = np.pad(axes * widths, padding) @ turn
        return cls(np.ascontiguousarray(triangle.T, np.float32), colouring.astype(np.float32), sample.keys)

    @property
    def keys(self) -> Keys:
        return np.concatenate([np.empty(0, np.int64), *(segment.keys for segment in self.segments)])

    def best(self, queries: Floats, k: int) -> list[int]:
        """The k users with a vector that points most nearly the way of any of the queries."""
        coloured = _unit(queries @ self.colouring)
        each = max(k, _REFINED // max(len(self.segments), 1))
        with ThreadPoolExecutor(2) as threads:
            found = list(threads.map(lambda segment: segment.search(coloured, each), self.segments))
        if not found:
            return []
        keys, products = map(np.concatenate, zip(*found, strict=True))
        return _best_keys(keys, products, k)

    def changed(self, gone: Keys, added: Entries) -> Self:
        """As `ExactIndex.changed`, but former vectors are only struck out, which is quick. `purged` removes them."""
        former = np.concatenate([gone, added.keys])
        segments = sorted((segment.struck(former) for segment in self.segments), key=lambda each: -len(each.keys))
        if len(added.keys):
            with_room = [segments.pop().codes()] if segments and len(segments[-1].keys) < SEGMENT else []
            segments.append(_Segment.of([*with_room, self.encoded(added)]))
        stale = self.needs_training or bool(np.isin(self.trained_on, former).any())
        return replace(self, segments=tuple(segments), needs_training=stale)

    def purged(self) -> Self:
        """The index with nothing left of the vectors that were struck out."""
        living = [segment for segment in self.segments if (segment.keys != _GONE).any()]
        segments = (_Segment.of([each.codes()]) if _GONE in each.keys else each for each in living)
        return replace(self, segments=tuple(segments))

    def encoded(self, entries: Entries) -> "_Codes":
        faiss.omp_set_num_threads(1)
        whitened = np.empty((len(entries.keys), self.whitening.shape[1]), np.float32)
        for at in range(0, whitened.shape[1], _BLOCK):
            np.matmul(entries.vectors[:, at:], self.whitening[at:, at : at + _BLOCK], out=whitened[:, at : at + _BLOCK])
        units = _unit(whitened)
        signs = np.packbits(units > 0, axis=1, bitorder="little")
        return _Codes(entries.keys, signs, _levels_index(units.shape[1]).sa_encode(units))


VectorIndex = ExactIndex | CompressedIndex


def build_index(keys: Keys, entries_of: Callable[[Sequence[int]], Entries]) -> VectorIndex:
    """The index that suits so many users. Their vectors are asked for a batch at a time."""
    if len(keys) < TRAINING_USERS:
        return ExactIndex(entries_of(keys.tolist()))
    sample = np.sort(np.random.default_rng(0).choice(keys, TRAINING_USERS, replace=False))
    index, jobs = CompressedIndex.trained(entries_of(sample.tolist())), list[Future[_Segment]]()
    with ThreadPoolExecutor(2) as encoders:  # they multiply while this thread reads; two readers would only take turns
        for of_segment in _parts(keys, SEGMENT):
            parts = [entries_of(part.tolist()) for part in _parts(of_segment, BATCH)]
            wait(jobs[:-1])  # or the vectors would pile up
            if any(len(part.keys) for part in parts):  # or all were erased meanwhile
                jobs.append(encoders.submit(_segment_of, index, parts))
    return replace(index, segments=tuple(job.result() for job in jobs))


def _segment_of(index: CompressedIndex, parts: Sequence[Entries]) -> "_Segment":
    return _Segment.of([index.encoded(part) for part in parts])


class _Codes(NamedTuple):
    keys: Keys
    signs: NDArray[np.uint8]  # [palms, axes / 8]
    levels: NDArray[np.uint8]  # [palms, axes / 2]


@dataclass(frozen=True)
class _Segment:
    keys: Keys
    signs: NDArray[np.uint8]  # as `_Codes` has them, since the scan's own layout is slow to read back
    scan: faiss.IndexPQFastScan
    levels: faiss.IndexScalarQuantizer

    @classmethod
    def of(cls, parts: Sequence[_Codes]) -> Self:
        codes = _Codes(*map(np.concatenate, zip(*parts, strict=True)))
        axes = 8 * codes.signs.shape[1]
        signs, levels = _signs_index(axes), _levels_index(axes)
        signs.add_sa_codes(codes.signs)
        levels.add_sa_codes(codes.levels)
        return cls(codes.keys, codes.signs, faiss.IndexPQFastScan(signs), levels)  # type: ignore[arg-type]

    def search(self, queries: Floats, k: int) -> tuple[Keys, Floats]:
        faiss.omp_set_num_threads(1)  # for this thread; requests run side by side
        products, positions = faiss.IndexRefine(self.scan, self.levels).search(queries, min(k, len(self.keys)))
        found = positions != _GONE
        return self.keys[positions[found]], products[found]

    def struck(self, keys: Keys) -> Self:
        hit = np.isin(self.keys, keys)
        return replace(self, keys=np.where(hit, _GONE, self.keys)) if hit.any() else self

    def codes(self) -> _Codes:
        """Those that are not struck out."""
        kept = self.keys != _GONE
        levels = faiss.vector_to_array(self.levels.codes).reshape(len(kept), -1)
        return _Codes(self.keys[kept], self.signs[kept], levels[kept])


def _signs_index(axes: int) -> faiss.IndexPQ:
    """A product quantiser whose 16 centroids for every four axes are a cube's corners, so that a code is the signs."""
    index = faiss.IndexPQ(axes, axes // 4, 4, faiss.METRIC_INNER_PRODUCT)
    corners = np.unpackbits(np.arange(16, dtype=np.uint8)[:, None], axis=1, count=4, bitorder="little") - 0.5
    faiss.copy_array_to_vector(np.tile(corners.astype(np.float32).ravel(), axes // 4), index.pq.centroids)
    index.is_trained = True
    return index


def _levels_index(axes: int) -> faiss.IndexScalarQuantizer:
    index = faiss.IndexScalarQuantizer(axes, faiss.ScalarQuantizer.QT_4bit_uniform, faiss.METRIC_INNER_PRODUCT)
    index.train(np.float32(_WIDEST_VALUE / axes**0.5) * np.array([[-1] * axes, [1] * axes], np.float32))
    return index


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(np.einsum("nd,nd->n", vectors, vectors) + np.finfo(np.float32).tiny)[:, None]


def _parts(keys: Keys, size: int) -> list[Keys]:
    return np.split(keys, range(size, len(keys), size))


def _best_keys(keys: Keys, standing: Floats, k: int) -> list[int]:
    best: dict[int, None] = {}
    for key in keys[np.argsort(-standing)]:
        if len(best) == k:
            break
        if key != _GONE:
            best[int(key)] = None
    return list(best)
