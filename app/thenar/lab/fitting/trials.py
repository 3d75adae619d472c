"""Pairs of real palms under made conditions, each taken as far as its measures."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise, permutations

import numpy as np
from numpy.random import Generator

from thenar.features.line_code import line_maps, mirrored, view_code, view_of
from thenar.imaging.palm import Palm
from thenar.imaging.quality import LEAST_QUALITY
from thenar.lab.drawing.patterns import Pattern, between
from thenar.lab.fitting.conditions import Camera, faded, flexed, held_stiff, relit, under, unmoved, with_creases_blanked
from thenar.lab.fitting.people import Item, Person
from thenar.matching.comparison import Findings, ProbeView, layers

Family = Callable[[Generator], Pattern]
Layers = Iterator[Findings]

_POOR_CAMERAS = 0.4  # share of the trials


class Shown:
    """A palm at its widest view, as a left hand."""

    def __init__(self, palm: Palm) -> None:
        self.view = view_of(palm)
        code = view_code(palm.creases[0], self.view)
        self._code = mirrored(code) if palm.hand == "right" else code

    def meets(self, samples: Sequence["Shown"], *, in_mirror: bool = False) -> list[Layers]:
        """The layers of its comparison with each sample of the same view."""
        probe = ProbeView(self._code, self.view, mirrored=in_mirror)
        codes = [each._code for each in samples if each.view == self.view]
        if not codes:
            return []
        _, poses = probe.poses.find(line_maps(np.stack([code["maps"] for code in codes])))
        return [layers(code, probe, pose) for code, pose in zip(codes, poses, strict=True)]


def strangers(
    people: Sequence[Person], count: int, family: Family | None, dice: Generator, *, is_faded: bool = False
) -> Iterator[Layers]:
    """All pairs of so many people before one camera, perhaps under one pattern, and perhaps with their skin faded."""
    show, shown, contrast = _setting(family, dice), list[Shown](), between(dice, 0.1, 0.6)
    for at in dice.permutation(len(people))[:count]:
        palm = _any([*people[at].samples, *people[at].probes[:9]], dice)
        palm = show(_as_left(faded(palm, contrast) if is_faded else palm))
        if palm.forecast.figure >= LEAST_QUALITY:  # or it would be refused
            probe = Shown(palm)
            yield from probe.meets(shown)
            shown.append(probe)


def other_hands(people: Sequence[Person]) -> Iterator[Findings]:
    """Each left hand against the same person's right, where their folders are named like 007l and 007r."""
    for first, second in pairwise(people):
        if second.name == first.name.removesuffix("l") + "r" and first.samples[0].hand:
            samples = [Shown(palm) for palm in (*first.samples, *first.probes)]
            for probe in (*second.samples, *second.probes):
                yield from map(next, Shown(probe).meets(samples, in_mirror=True))


def owner(person: Person, dice: Generator) -> Iterator[Findings]:
    """Each return as it was, and some relit, flexed, stiff, unmoved, at a poor camera, or against a sample of 0.2.0."""
    samples = [Shown(palm) for palm in person.samples]
    again = (change(person.samples[0], dice) for change in (unmoved, held_stiff))
    yield from map(next, samples[0].meets([samples[0], *map(Shown, again)]))
    for probe in person.probes:
        yield from map(next, Shown(probe).meets(samples))
        first, second = _varied(_any(person.samples, dice), probe, dice)
        yield from map(next, Shown(second).meets([Shown(first)]))
    if person.visits > 1:  # each day has its own light, which is what a door sees and few sets have
        returns, each = [Shown(probe) for probe in person.probes], len(person.probes) // person.visits
        visits = [returns[start : start + each] for start in range(0, each * person.visits, each)]
        for earlier, later in permutations(visits, 2):
            yield from (next(tries) for probe in later[::-2] for tries in probe.meets(earlier[::-4]))
    if not person.probes:  # as in the only set of dark-skinned palms, which must not pass for patterns
        first, second = (Camera.poor(dice).shoot(relit(person.samples[0], dice), dice) for _ in range(2))
        yield from map(next, Shown(second).meets([Shown(first)]))


def _varied(sample: Palm, probe: Palm, dice: Generator) -> tuple[Palm, Palm]:
    way, camera = dice.integers(8), Camera.poor(dice)
    if way < 3:
        return relit(sample, dice), relit(probe, dice) if way else flexed(probe, dice)
    if way < 6:
        return camera.shoot(sample, dice) if way < 5 else sample, camera.shoot(probe, dice)
    return (unmoved(probe, dice) if way == 6 else with_creases_blanked(sample, dice)), probe


def owner_under(person: Person, family: Family, dice: Generator) -> Iterator[Findings]:
    """Enrolled with the pattern, and without it. Of the two layers, the one counts that follows the skin."""
    show, sample = _setting(family, dice), _any(person.samples, dice)
    for tries in Shown(show(_any(person.probes, dice))).meets([Shown(show(sample)), Shown(sample)]):
        yield max(islice(tries, 2), key=lambda findings: findings.measures.on_skin if findings.measures else 0)


def forecasts(person: Person, family: Family, dice: Generator) -> Iterator[tuple[Palm, float]]:
    """Each return, and a few that are spoilt or under a pattern, with its mean agreement with the samples."""
    samples = [Shown(palm) for palm in person.samples]
    cameras = [*(Camera.poor(dice, worst=2.6) for _ in range(4)), *(Camera.out_of_focus(dice) for _ in range(3))]
    spoilt = [camera.shoot(_any(person.probes, dice), dice) for camera in cameras]
    for probe in (*person.probes, *spoilt, under(family(dice), _any(person.probes, dice), dice)):
        if agreements := [next(tries).agreement for tries in Shown(probe).meets(samples)]:
            yield probe, float(np.mean(agreements))


def _setting(family: Family | None, dice: Generator) -> Callable[[Palm], Palm]:
    pattern, camera = family(dice) if family else None, Camera.poor(dice) if dice.random() < _POOR_CAMERAS else None

    def show(palm: Palm) -> Palm:
        palm = under(pattern, palm, dice) if pattern else palm
        return camera.shoot(palm, dice) if camera else palm

    return show


def _as_left(palm: Palm) -> Palm:
    """Or the pattern would be mirrored with the hand, and not be shared."""
    return replace(palm, crop=palm.crop[..., ::-1].copy(), hand="left") if palm.hand == "right" else palm


def _any(items: Sequence[Item], dice: Generator) -> Item:
    return items[int(dice.integers(len(items)))]
