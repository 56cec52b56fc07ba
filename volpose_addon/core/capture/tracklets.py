"""Who is who: each stretch over which a body was followed without a break goes to the person whom it resembles."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from ..geometry.colour import lab_colours
from ..geometry.point_cloud import Cloud
from ..model.arrays import Floats

BANDS = 5  # from one end of a body to the other
# Differences that count alike: in colour, in the logarithms of height and of area, and in metres from the last place.
COLOUR, HEIGHT, AREA, PLACE = 3.0, 0.04, 0.15, 2.0
STRANGER_COLOUR, STRANGER_AREA = 20.0, np.log(2)
WHOLE = 0.85  # of a tracklet's full area: a body with less is partly outside the volume
_QUANTILES = np.linspace(0.1, 0.9, BANDS)
_UNASSIGNED = 1e4  # more than any match costs


@dataclass(frozen=True)
class Descriptor:
    area: float  # voxels
    height: float  # metres
    colours: Floats  # (2, BANDS, 3): by height, and as quantiles, which no pose changes; zeros without colour

    @classmethod
    def of(cls, body: Cloud, up: Floats) -> "Descriptor":
        heights, colours = body.points @ up, np.zeros((2, BANDS, 3))
        if body.colours is not None and len(heights) >= BANDS:
            lab = lab_colours(body.colours)[np.argsort(heights)]
            colours[0] = [band.mean(axis=0) for band in np.array_split(lab, BANDS)]
            colours[1] = np.quantile(lab, _QUANTILES, axis=0)
        return cls(len(heights), float(np.ptp(heights)) + 1e-3, colours)

    def colour_distances(self, other: "Descriptor") -> Floats:
        """(2,)"""
        return np.linalg.norm(self.colours - other.colours, axis=2).mean(axis=1)

    def cost(self, other: "Descriptor") -> float:
        sizes = abs(np.log(self.height / other.height)) / HEIGHT + abs(np.log(self.area / other.area)) / AREA
        return float(self.colour_distances(other).mean() / COLOUR + sizes)

    def is_stranger_to(self, other: "Descriptor") -> bool:
        is_resized = abs(np.log(self.area / other.area)) > STRANGER_AREA
        return bool(is_resized or self.colour_distances(other)[1] > STRANGER_COLOUR)


@dataclass(eq=False)
class Tracklet:
    follows: "Tracklet | None" = None  # the one that had this place just before
    steps: list[int] = field(default_factory=list)  # frames, counted from where the following began
    places: list[Floats] = field(default_factory=list)
    descriptors: list[Descriptor] = field(default_factory=list)

    def add(self, step: int, place: Floats, descriptor: Descriptor) -> None:
        self.steps.append(step)
        self.places.append(place)
        self.descriptors.append(descriptor)

    @cached_property
    def descriptor(self) -> Descriptor:
        """Of the finished tracklet, from the frames that show most of the body."""
        full = np.quantile([each.area for each in self.descriptors], 0.9)
        whole = [each for each in self.descriptors if each.area >= WHOLE * full]
        area, height = np.median([(each.area, each.height) for each in whole], axis=0)
        return Descriptor(area, height, np.median([each.colours for each in whole], axis=0))


def link_tracklets(tracklets: list[Tracklet], count: int) -> list[list[Tracklet]]:
    """Each person's, from tracklets in the order of their starts. The first `count` are one of each person."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and most takes show one person

    people, waiting = [[tracklet] for tracklet in tracklets[:count]], tracklets[count:]
    for index, tracklet in enumerate(waiting):
        # Those that are there at the same time are different people, so they are weighed together.
        hypotheses, end = [], tracklet.steps[-1]
        for other in waiting[index:]:
            if other.steps[0] > end:
                break
            hypotheses.append(other)
            end = min(end, other.steps[-1])
        costs = [
            [_cost(own, candidate) for own in people] + [_UNASSIGNED] * len(hypotheses) for candidate in hypotheses
        ]
        if (person := linear_sum_assignment(costs)[1][0]) < count:
            people[person].append(tracklet)
    return people


def _cost(own: list[Tracklet], new: Tracklet) -> float:
    known = [each.descriptor for each in (own[0], *own[-3:])]
    is_stranger = new.follows is not own[-1] and all(map(new.descriptor.is_stranger_to, known))
    if is_stranger or own[-1].steps[-1] >= new.steps[0]:
        return np.inf
    way = float(np.linalg.norm(new.places[0] - own[-1].places[-1]))
    return min(map(new.descriptor.cost, known)) + min(way / PLACE, 1)
