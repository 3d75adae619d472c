"""The report's charts, as points on a unit square that the page's template draws in SVG."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri

from thenar.lab.evaluation.run import Evaluation

DET_TICKS = np.array([1e-6, 1e-5, 1e-4, 1e-3, 1e-2, 0.1, 0.5])
MAX_RANK = 50
BARS = 50


class Axis(NamedTuple):
    label: str
    ticks: list[tuple[float, str]]  # position from 0 to 1, and text


class Line(NamedTuple):
    kind: str  # a class in the page's style sheet
    points: list[tuple[float, float]]


class Chart(NamedTuple):
    x: Axis
    y: Axis
    lines: list[Line]


def det(run: Evaluation) -> Chart:
    """On normal-deviate axes, each as far down as its count of scores can show. No errors at all lie on the axis."""
    shown = np.maximum(run.curve.fmr, run.curve.fnmr) <= DET_TICKS[-1]
    x, across = _deviate_axis("False match rate", run.curve.fmr[shown], len(run.impostor))
    y, up = _deviate_axis("False non-match rate", run.curve.fnmr[shown], len(run.genuine))
    return Chart(x, y, [_line("curve", across, up)])


def cmc(run: Evaluation) -> Chart:
    last = min(MAX_RANK, len(run.divisions[0]))
    ranks = np.arange(1, last + 1)
    rates = np.array([run.within_rank(rank).rate for rank in ranks.tolist()])
    span = next(span for span in (0.004, 0.02, 0.04, 0.1, 0.2, 0.4, 1) if rates[0] >= 1 - span)
    x = Axis("Rank", [(np.log(rank) / np.log(last), str(rank)) for rank in (1, 2, 5, 10, 20, 50) if rank <= last])
    y = Axis("Probes found", [(at, f"{100 * (1 - span + at * span):.4g}%") for at in (0, 0.25, 0.5, 0.75, 1)])
    across, up = np.log(ranks) / np.log(last), 1 - (1 - rates) / span
    return Chart(x, y, [_line("curve", np.repeat(across, 2)[1:], np.repeat(up, 2)[:-1])])


def histograms(run: Evaluation) -> Chart:
    """Counts are on a logarithmic axis, because the tails are where errors happen."""
    scores = {"impostor": run.impostor["score"], "genuine": run.genuine["score"]}
    span = (run.curve.thresholds[0], run.curve.thresholds[-2]) if run.plan.classifier_only else (0, 1)
    counts = {kind: np.histogram(values, BARS, span)[0] for kind, values in scores.items()}
    decades = len(str(max(bars.max() for bars in counts.values())))

    def height(count: ArrayLike) -> np.ndarray:
        return np.log10(np.maximum(2 * np.asarray(count), 1)) / np.log10(2 * 10**decades)

    label = "RELM output" if run.plan.classifier_only else "Score"
    x = Axis(label, [(at, f"{span[0] + at * (span[1] - span[0]):.2f}") for at in (0, 0.25, 0.5, 0.75, 1)])
    y = Axis("Pairs", [(float(height(10**power)), f"{10**power:,}") for power in range(decades + 1)])
    edges = np.repeat(np.linspace(0, 1, BARS + 1), 2)
    return Chart(x, y, [_line(kind, edges, np.pad(np.repeat(height(bars), 2), 1)) for kind, bars in counts.items()])


def _deviate_axis(label: str, rates: np.ndarray, scores: int) -> tuple[Axis, np.ndarray]:
    ticks = DET_TICKS[min(0.1 / scores, 0.01) <= DET_TICKS]

    def position(values: np.ndarray) -> np.ndarray:
        return 1 - ndtri(np.maximum(values, ticks[0])) / ndtri(ticks[0])

    crowded = (1e-5, 1e-3) if ticks[0] < 1e-4 else ()
    texts = ["" if tick in crowded else f"{100 * tick:g}%" for tick in ticks]
    return Axis(label, list(zip(position(ticks), texts, strict=True))), position(rates)


def _line(kind: str, across: np.ndarray, up: np.ndarray) -> Line:
    """Leaves out points that fall on the one before, so that millions of scores make a small page."""
    points = np.round(np.column_stack([across, up]), 3)
    moved = np.diff(points, axis=0, prepend=np.nan).any(axis=1)
    return Line(kind, [(x, y) for x, y in points[moved].tolist()])
