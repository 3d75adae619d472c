"""Consecutive frames of one hand, made into one palm or a few. Only one frame at a time is held decoded."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from thenar.common.shortage import shortage_as_busy
from thenar.engine.showing.attempt import commonest
from thenar.engine.showing.evidence import Evidence
from thenar.engine.showing.guidance import Decision
from thenar.engine.showing.judge import Judge
from thenar.errors import UnusableImageError
from thenar.imaging.acquisition import Capture, Shot, acquire, digest
from thenar.imaging.palm import Palm
from thenar.imaging.refusals import refusal
from thenar.matching.merging import FRAMES_MERGED, frames_worth_merging, samples_from

_MOST_SEARCHED = 3  # frames that are read as stills where no hand could be followed, as in a scanner


@dataclass
class _Collecting:
    """The goal of a burst: every palm that the judge lets through, however many showings it makes of the frames."""

    palms: list[Palm] = field(default_factory=list)
    progress: float = 0
    advice: UnusableImageError | None = None

    def begin(self) -> Evidence:
        return self

    def add(self, palm: Palm) -> None:
        self.palms.append(palm)

    def decide_early(self) -> None:
        return None

    def decide(self) -> Decision:
        return Decision(samples=self.palms)


@shortage_as_busy()
def palms_in_burst(shots: Sequence[Shot], capture: Capture, *, most: int, live: bool) -> list[Palm]:
    """Up to `most` palms, each merged from one stretch of the burst. All show the same palm, and the best is first."""
    frames, refusals = _judged(shots, capture, most, live=live)
    if not frames and not live:
        frames = _read_as_stills(shots, capture, refusals)
    if not frames:
        raise commonest(refusals) if refusals else refusal("not_live")
    palms, whole = samples_from(frames, most), digest([file for shot in shots for file in shot])
    return [replace(palm, digest=digest([whole, bytes([number])])) for number, palm in enumerate(palms)]


def _judged(
    shots: Sequence[Shot], capture: Capture, most: int, *, live: bool
) -> tuple[list[Palm], list[UnusableImageError]]:
    """The frames for so many merged palms, from all over the burst, and why the others gave none."""
    goal = _Collecting()
    judge, answers, position, wanted = Judge(goal, capture, live=live), [], 0, most * FRAMES_MERGED
    while position < len(shots) and len(goal.palms) < wanted:
        before = len(goal.palms)
        answers.append(judge.see_shot(shots[position]))
        wanted = frames_worth_merging(goal.palms) if most == 1 else wanted  # a sample serves for years
        is_fruitful = before < len(goal.palms) < wanted
        position += max(1, (len(shots) - 1 - position) // (wanted - len(goal.palms))) if is_fruitful else 1
    answers.append(judge.finish())
    refusals = [answer.decision.refusal for answer in answers if answer.decision is not None]
    faults = [UnusableImageError(answer.code, answer.advice or "") for answer in answers if answer.code]
    return goal.palms, list(filter(None, refusals)) or faults


def _read_as_stills(shots: Sequence[Shot], capture: Capture, refusals: list[UnusableImageError]) -> list[Palm]:
    palms = []
    for position in np.unique(np.linspace(0, len(shots) - 1, _MOST_SEARCHED).round().astype(int)):
        try:
            palms.append(acquire(shots[position], capture))
        except UnusableImageError as error:
            refusals.append(error.with_traceback(None))
    return palms
