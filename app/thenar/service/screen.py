"""A quick first look at RELM's outputs.

Multiplying by every user's vector takes as long as reading them all from memory, so a copy in 8 bits is read instead.
The few users who come out best are then worked out exactly.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from thenar.arrays import Floats
from thenar.inference import open_graph

BLOCK = 512  # users; a change rewrites one block
QUERY_LEVELS = 63  # 7 bits: with 8, processors without VNNI overflow when they add two products

# NumPy has no fast product of 8-bit matrices, and importing `onnx` to write this graph takes a second.
# g (uint8[m, k] a, int8[k, n] b) => (int32[m, n] c) { c = MatMulInteger(a, b) }
_INTEGER_PRODUCT = open_graph(
    bytes.fromhex(
        "08093a640a1a0a01610a0162120163220d4d61744d756c496e74656765723a001201675a150a016112100a0e0802120a0a031201"
        "6d0a0312016b5a150a016212100a0e0803120a0a0312016b0a0312016e62150a016312100a0e0806120a0a0312016d0a0312016e"
        "42040a001011"
    )
)


@dataclass(frozen=True)
class _Block:
    """Each user's vector as `share * centre + step * levels`, since most of it is what all palms have in common."""

    centre: Floats  # [nodes]
    shares: Floats  # [users]
    steps: Floats  # [users]
    levels: NDArray[np.int8]  # [nodes, users]
    offsets: NDArray[np.int32]  # [users], what shifting a query's levels above zero adds to its products

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        centre = vectors.mean(axis=0)
        shares = vectors @ centre / (centre @ centre)
        rest = vectors - shares[:, None] * centre
        steps = np.maximum(rest.max(axis=1), -rest.min(axis=1)) / 127 + np.float32(1e-12)
        rest /= steps[:, None]
        np.rint(rest, out=rest)
        offsets = QUERY_LEVELS * rest.sum(axis=1).astype(np.int32)
        return cls(centre, shares, steps, np.ascontiguousarray(rest.astype(np.int8).T), offsets)


@dataclass(frozen=True)
class Screen:
    blocks: tuple[_Block, ...] = ()

    def updated(self, users: int, changed: Iterable[int], vectors: Callable[[slice], Floats]) -> Self:
        """The screen of that many users, whose vectors differ from the former ones only at the changed positions."""
        stale = {position // BLOCK for position in changed}
        blocks = (
            _Block.of(vectors(slice(start, start + BLOCK))) if number in stale else self.blocks[number]
            for number, start in enumerate(range(0, users, BLOCK))
        )
        return type(self)(tuple(blocks))

    def products(self, queries: Floats) -> Floats:
        """Roughly, each query times each user's vector: [m, nodes] -> [m, users]."""
        steps = np.abs(queries).max(axis=1, keepdims=True) / QUERY_LEVELS + np.float32(1e-20)
        levels = (np.rint(queries / steps) + QUERY_LEVELS).astype(np.uint8)
        parts = []
        for block in self.blocks:
            (whole,) = _INTEGER_PRODUCT.run(None, {"a": levels, "b": block.levels})
            rest = (whole - block.offsets).astype(np.float32) * block.steps * steps
            parts.append(rest + (queries @ block.centre)[:, None] * block.shares)
        return np.hstack(parts)
