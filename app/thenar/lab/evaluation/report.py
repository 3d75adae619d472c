"""An evaluation as one HTML page that needs no other file, and no script."""

from base64 import b64encode
from typing import NamedTuple

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from thenar.lab.dataset import Presentation
from thenar.lab.evaluation import charts
from thenar.lab.evaluation.run import Evaluation
from thenar.lab.evaluation.summary import STAGES, Summary, best_of_each_two, filed_twice, notes, percent, rows

WORST = 9  # pairs shown of each kind
SUSPECTS = 60  # folders filed twice that get pictures; the rest are named
CANDIDATES = 5000  # the highest impostor scores, among which the worst pairs of folders are sought


class Pair(NamedTuple):
    probe: Presentation
    reference: Presentation
    score: float


def render(run: Evaluation, summary: Summary, title: str) -> str:
    def pictured(pairs: list[np.void]) -> list[Pair]:
        presentations = run.dataset.presentations
        return [Pair(presentations[pair["probe"]], presentations[pair["reference"]], pair["score"]) for pair in pairs]

    impostors = np.concatenate([run.impostor, *run.outcomes.rivals])
    highest = impostors[np.argsort(-impostors["score"])[:CANDIDATES]]
    environment = Environment(
        loader=PackageLoader("thenar.lab.evaluation", "."), autoescape=True, undefined=StrictUndefined
    )
    environment.filters.update(percent=percent, picture=_picture, thousands="{:,.0f}".format)
    return environment.get_template("report.html").render(
        title=title,
        summary=summary,
        notes=notes(summary),
        rows=rows(summary),
        stages=STAGES,
        det=charts.det(run),
        cmc=charts.cmc(run),
        histograms=charts.histograms(run),
        worst_genuine=pictured(_lowest_of_each_palm(run)[:WORST]),
        worst_impostor=pictured(best_of_each_two(run, highest)[:WORST]),
        filed_twice=pictured(filed_twice(run)[:SUSPECTS]),
        refused=[presentation for presentation in run.dataset.presentations if presentation.refusal],
    )


def _lowest_of_each_palm(run: Evaluation) -> list[np.void]:
    lowest: dict[str, np.void] = {}
    for pair in run.genuine[np.argsort(run.genuine["score"])]:
        lowest.setdefault(run.dataset.presentations[pair["probe"]].owner, pair)
    return list(lowest.values())


def _picture(presentation: Presentation) -> str:
    """The crop's first band as a data URL, stretched so that a dim palm shows its lines."""
    assert presentation.palm is not None
    crop = presentation.palm.crop[0]
    seen = crop > 0
    dark, bright = np.percentile(crop[seen], (0.5, 99.5))
    stretched = np.clip((crop - dark) / max(bright - dark, 1) * 215 + 30, 0, 255) * seen
    left, top, width, height = cv2.boundingRect(seen.astype(np.uint8))
    jpeg = cv2.imencode(".jpg", stretched[top : top + height, left : left + width].astype(np.uint8))[1]
    return f"data:image/jpeg;base64,{b64encode(jpeg.tobytes()).decode()}"
