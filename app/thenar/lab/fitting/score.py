"""Fitting `models/score.json`: first what tells owners from strangers, then how rare each value is among strangers."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from thenar.common.arrays import Doubles
from thenar.common.fitted import Perceptron
from thenar.lab.fitting.descent import fit_perceptron
from thenar.matching.measures import Measures

Pairs = np.ndarray  # of `observations.PAIR`

_HINGES = (-1,) * 7  # all are vetoes, so that what is unlike all that was seen gets little evidence
_WEIGHTS, _DECAY = 48, 7
_ADMITTING = 4  # the cost of admitting a stranger, over that of missing an owner
# The output that an owner should reach, where strangers stay below 0, by likeness: a large gallery asks for more.
_CLEAR = (8, 18), (6, 9.5)
_JITTER = 0.3  # of their own spread. Few strangers are dangerous, and unshaken they would be learnt by heart.
_DANGEROUS, _HOPEFUL = 2.3, 3  # the likenesses from which a stranger must be stopped, and an owner may match
# The exponential tail holds on unseen people as far as it can be measured, to about this evidence. Vetoes put a
# ceiling on strangers, so the scale is drawn steeper through that point: more cautious below it, and bolder above.
_ANCHOR, _QUICKENING = 3.3, 3


class Tail(NamedTuple):
    """Strangers' highest values, taken to fall off exponentially. The true fall quickens, so this is cautious."""

    share: float  # of the strangers, who pass `start`
    start: float
    tenfold: float  # the further value that makes a stranger ten times rarer

    @classmethod
    def of(cls, values: Doubles, share: float) -> "Tail":
        start = float(np.quantile(values, 1 - share))
        return cls(share, start, float(np.log(10) * np.mean(values[values > start] - start)))

    def evidence(self, value: float) -> float:
        return float((value - self.start) / self.tenfold - np.log10(self.share))


def fit_score(seen: dict[str, Pairs]) -> dict[str, Any]:
    likeness = _likeness(seen["strangers"], seen["other_hands"])

    def alike(pairs: Pairs) -> Doubles:
        rise = likeness["agreement"] * pairs["measures"][:, 0] + likeness["wide"] * pairs["is_wide"]
        return likeness["constant"] + rise

    owners = np.concatenate([seen["owners"], seen["owners_under_patterns"]])
    patterned = seen["strangers_under_patterns"]
    strangers = np.concatenate([seen["strangers"], patterned])
    owners, strangers = owners[alike(owners) > _HOPEFUL], strangers[alike(strangers) > _DANGEROUS]
    model = _discriminant(owners["measures"], np.interp(alike(owners), *_CLEAR), strangers["measures"])
    tail = Tail.of(np.where(alike(patterned) > _DANGEROUS, model(patterned["measures"]), -1e9), share=0.003)
    constant = _ANCHOR + _QUICKENING * (tail.evidence(model.constant) - _ANCHOR)
    scaled = replace(model, slopes=_QUICKENING * model.slopes / tail.tenfold, constant=constant)
    rounded = {name: round(value, 3) for name, value in likeness.items()}
    return {"likeness": rounded, "patterns": scaled.to_json(Measures._fields)}


def _likeness(strangers: Pairs, other_hands: Pairs) -> dict[str, float]:
    """One tail serves both views, once each is moved to the level of the close one."""
    agreement, is_wide = strangers["measures"][:, 0], strangers["is_wide"]
    close, wide = (np.quantile(agreement[is_wide == which], 0.99) for which in (False, True))
    tail = Tail.of(agreement - is_wide * (wide - close), share=0.01)
    mirrored = np.quantile(other_hands["measures"][:, 0], 0.95) - np.quantile(agreement[is_wide], 0.95)
    gains = {"agreement": 1, "wide": close - wide, "mirrored": -mirrored}
    return {"constant": tail.evidence(0), **{name: float(gain / tail.tenfold) for name, gain in gains.items()}}


def _discriminant(owners: Doubles, goals: Doubles, strangers: Doubles) -> Perceptron:
    """A stranger's loss is exponential at first, since the few highest set the scale."""
    shaken, spread = np.vstack([strangers] * 2), np.linalg.cholesky(np.cov(strangers[:, :-1].T))  # the last is the view
    shaken[:, :-1] += _JITTER * np.random.default_rng(0).normal(size=shaken[:, :-1].shape) @ spread.T

    def loss(outputs: Doubles) -> tuple[float, Doubles]:
        shortfall, high = (goals - outputs[: len(owners)]) / 1.5, outputs[len(owners) :]
        pulls = _ADMITTING * np.exp(np.minimum(high, 1))
        total = np.logaddexp(0, shortfall).sum() + pulls @ np.maximum(high, 1)
        return float(total), np.r_[-expit(shortfall) / 1.5, pulls]

    return fit_perceptron(np.vstack([owners, shaken]), loss, _HINGES, _WEIGHTS, _DECAY)
