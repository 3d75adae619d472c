"""A quick first look at RELM's outputs in a large gallery.

Multiplying by every user's vector takes as long as reading them all from memory, so a copy in 8 bits is read instead.
The few users who come out best are then worked out exactly.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray
from onnx import TensorProto, helper

from thenar.arrays import Doubles, Floats
from thenar.inference import InferenceSession, open_graph

BLOCK = 512  # users; a change rewrites one block
QUERY_LEVELS = 63  # 7 bits: with 8, processors without VNNI overflow when they add two products


@dataclass(frozen=True)
class _Block:
    """Each user's vector as `share * centre + step * levels`, since most of it is what all palms have in common."""

    centre: Floats  # [nodes]
    shares: Floats  # [users]
    steps: Floats  # [users]
    levels: NDArray[np.int8]  # [nodes, users]

    @classmethod
    def of(cls, vectors: Floats) -> Self:
        centre = vectors.mean(axis=0)
        shares = vectors @ centre / (centre @ centre)
        rest = vectors - shares[:, None] * centre
        steps = np.abs(rest).max(axis=1) / 127 + np.float32(1e-12)
        return cls(centre, shares, steps, np.ascontiguousarray(np.rint(rest / steps[:, None]).astype(np.int8).T))


@dataclass(frozen=True)
class Screen:
    blocks: tuple[_Block, ...] = ()

    def updated(self, vectors: Sequence[Floats], changed: Iterable[int]) -> Self:
        """The screen of these vectors, which differ from the former ones only at the changed positions."""
        stale = {position // BLOCK for position in changed}
        blocks = (
            _Block.of(np.array(vectors[start : start + BLOCK]))
            if number in stale or number >= len(self.blocks)
            else self.blocks[number]
            for number, start in enumerate(range(0, len(vectors), BLOCK))
        )
        return type(self)(tuple(blocks))

    def products(self, queries: Doubles) -> Floats:
        """Roughly, each query times each user's vector: [m, nodes] -> [m, users]."""
        exact = queries.astype(np.float32)
        steps = np.abs(exact).max(axis=1, keepdims=True) / QUERY_LEVELS + np.float32(1e-20)
        levels = (np.rint(exact / steps) + QUERY_LEVELS).astype(np.uint8)
        parts = []
        for block in self.blocks:
            (whole,) = _integer_product().run(None, {"queries": levels, "users": block.levels})
            parts.append(
                whole.astype(np.float32) * steps * block.steps + (exact @ block.centre)[:, None] * block.shares
            )
        return np.hstack(parts)


@cache
def _integer_product() -> InferenceSession:
    """NumPy has no fast product of 8-bit matrices."""
    graph = helper.make_graph(
        [helper.make_node("MatMulInteger", ["queries", "users", "zero"], ["products"])],
        "screen",
        [
            helper.make_tensor_value_info("queries", TensorProto.UINT8, [None, None]),
            helper.make_tensor_value_info("users", TensorProto.INT8, [None, None]),
        ],
        [helper.make_tensor_value_info("products", TensorProto.INT32, [None, None])],
        [helper.make_tensor("zero", TensorProto.UINT8, [], [QUERY_LEVELS])],
    )
    model = helper.make_model(graph, ir_version=9, opset_imports=[helper.make_opsetid("", 17)])
    return open_graph(model.SerializeToString())
