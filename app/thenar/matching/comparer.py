"""One probe against users, each of whom has several samples in one or more bands."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from thenar.common.arrays import Codes, Floats
from thenar.features.line_code import CLOSE, View, Views, line_maps, mirrored
from thenar.imaging.palm import HANDS
from thenar.matching.comparison import Findings, ProbeView, decided, layers
from thenar.matching.scale import for_samples, to_score

PROMISING = 70.0  # the coarse score that earns a try for any but the best; the poorest pictures that match reach 80
_SAMPLES_TRIED = 3  # at most, of one user's samples: those whose pose fits best


class _Posed(NamedTuple):
    """One band of a sample, with the view of the probe that it meets and the first stage's result."""

    sample: np.void
    probe: ProbeView
    coarse_score: float
    pose: Floats


class Comparer:
    """Scores a probe against any number of users, each given as line codes [samples, bands]."""

    def __init__(self, probe: Views) -> None:
        self._probe = probe
        self._views: dict[tuple[View, bool], list[ProbeView]] = {}
        self._poses: dict[int, tuple[Codes, list[list[_Posed]]]] = {}  # by the id of the codes, which it keeps alive

    def coarse_scores(self, users: list[Codes]) -> list[float]:
        """A quick, rough measure of who deserves a score."""
        return [
            max(sum(band.coarse_score for band in sample) / len(sample) for sample in user)
            for user in self._posed(users)
        ]

    def findings(self, lines: Codes, enough: float = 1) -> list[Findings]:
        """For each band, the comparison with the likeliest of a user's samples, or the first that scores `enough`."""
        (samples,) = self._posed([lines])
        return [_best_findings(band, enough) for band in zip(*samples, strict=True)]

    def evidence(self, lines: Codes) -> float:
        """Unlike the score, this tells the better of two conclusive matches."""
        return evidence_of(self.findings(lines), len(lines))

    def score(self, lines: Codes) -> float:
        return to_score(self.evidence(lines))

    def reaches(self, lines: Codes, score: float) -> bool:
        """Quicker than the score itself. Bands make up for each other, so none of several may stop early."""
        findings = self.findings(lines, score if lines.shape[1] == 1 else 1)
        return to_score(evidence_of(findings, len(lines))) >= score

    def _posed(self, users: list[Codes]) -> list[list[list[_Posed]]]:
        """[users, samples, bands]. A user's poses are found once, for the coarse score and the findings."""
        if new := [lines for lines in users if id(lines) not in self._poses]:
            posed = iter(self._find_poses([sample for lines in new for sample in lines]))
            self._poses |= {id(lines): (lines, list(islice(posed, len(lines)))) for lines in new}
        return [self._poses[id(lines)][1] for lines in users]

    def _find_poses(self, samples: list[Codes]) -> list[list[_Posed]]:
        """Each is met at the widest view that both have, and in the mirror if it is of the other side."""
        alike, posed = defaultdict(list), [list[_Posed]() for _ in samples]
        for number, sample in enumerate(samples):
            is_opposite = {HANDS[sample["hand"][0]], self._probe.hand} == {"left", "right"}
            alike[self._probe.widest if sample["is_wide"][0] else CLOSE, is_opposite].append(number)
        for (view, mirror), numbers in alike.items():
            for band, probe in enumerate(self._bands_at(view, mirror)):
                codes = [samples[number]["views"][band, view.number] for number in numbers]
                fits, poses = probe.poses.find(line_maps(np.stack([code["maps"] for code in codes])))
                for number, code, fit, pose in zip(numbers, codes, fits.tolist(), poses, strict=True):
                    posed[number].append(_Posed(code, probe, fit * probe.tuning.coarse_gain, pose))
        return posed

    def _bands_at(self, view: View, mirror: bool) -> list[ProbeView]:
        if (view, mirror) not in self._views:
            codes = (mirrored(code) if mirror else code for code in self._probe.at(view))
            self._views[view, mirror] = [ProbeView(code, view, mirrored=mirror) for code in codes]
        return self._views[view, mirror]


def evidence_of(bands: list[Findings], samples: int) -> float:
    """The bands show the same lines, so their evidence must not be added up as if it were independent."""
    return for_samples(sum(findings.evidence for findings in bands) / len(bands), samples)


def _best_findings(samples: Sequence[_Posed], enough: float) -> Findings:
    first, *others = sorted(samples, key=lambda posed: -posed.coarse_score)[:_SAMPLES_TRIED]
    best = decided(layers(first.sample, first.probe, first.pose))
    for sample, probe, coarse_score, pose in others:
        if coarse_score < PROMISING or to_score(for_samples(best.evidence, len(samples))) >= enough:
            break
        best = max(best, decided(layers(sample, probe, pose)), key=lambda findings: findings.evidence)
    return best
