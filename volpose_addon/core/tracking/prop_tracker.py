"""Props through a take: each is found in one frame, in the air or in a hand, and followed from there."""

from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from operator import itemgetter

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from ..body_model.pose import Pose
from ..body_model.template import Skin
from ..geometry.graphs import connected_components
from ..geometry.point_cloud import Cloud, voxels
from ..geometry.spheres import ransac_sphere
from ..geometry.transforms import moved, rigid
from ..model.arrays import Floats, Indices
from ..model.errors import VolPoseError
from ..model.rotations import nearest_rotations
from ..model.skeleton import SIDES
from .ball_spin import Pattern
from .followed_props import HELD, KNUCKLES, SEEN, WRISTS, FollowedProp, WithoutProps
from .frame_sampler import FrameSampler
from .icp_term import IcpTerm
from .prop_model import ON_THE_PROP, PropModel, held_props, loose_prop
from .subject_model import SubjectModel

# Lengths are in metres on an adult.
LOOKS, TRIES = 12, 3  # frames in which something is looked for in the hands, and in which it may then be parted
BY_A_HAND, OFF_THE_SKIN = 0.25, 0.04
SUSPECT = 0.003  # the share of a frame's points that are both, if a hand holds something
FOREIGN = 0.015  # from the body's rigid skin
LASTING = (0.25, 0.75)  # the least share of the frames that show a prop: if it is ever in the air, and if not
MISFIT = 0.3  # with a larger share of its points off the skin, a frame is too odd to tell what is held
CLUMP, CLUMPS = 0.04, 4  # the voxel of a search for a lost prop, and the most places that are tried
SKIN_POINTS, FIRM = 5000, 0.8  # of the subject model, and the rigidity of the body itself
SPIN_POINTS = 2000
LOOSE = (0.004, 0.25)  # the least and the most of a frame's points on a prop that is in the air
LONGEST, LEAST_TRAVEL = 2.0, 0.1  # of such a prop
DOUBT = 0.15  # the share more points that a placement far from its guess needs
SPIN_KEPT = 0.9  # from one frame to the next, so that a roll which nothing shows does not run away
RIGID = 0.6  # of its usual area, in a typical frame that shows it


@dataclass
class PropTracker:
    """Over the frames that have a pose, by their place among those."""

    samples: FrameSampler
    model: SubjectModel
    numbers: Indices
    pose_at: Callable[[int], Pose]

    @property
    def size(self) -> float:
        return self.samples.scan.size

    def run(self, bind: int, body: Pose, confidence: Floats) -> Iterator[int | FollowedProp]:
        """Each frame's number as it is looked at, and each prop. `body` is the template as fitted to the bind frame."""
        looks = list(dict.fromkeys([bind, *np.linspace(0, len(self.numbers) - 1, LOOKS).astype(int).tolist()]))
        props: list[FollowedProp] = []
        for is_held, found in ((False, self._in_the_air(looks)), (True, self._in_a_hand(looks, body, confidence))):
            for at, model, placement in islice(found, TRIES):
                if len(props) < len(SIDES) and not any(self._is_known(prop, at, model, placement) for prop in props):
                    prop = yield from self._follow(model, at, placement)
                    if self._is_real(prop, is_held):
                        props.append(prop)
                        self.samples = FrameSampler(WithoutProps(self.samples.frames, [prop]), self.samples.scan)
                        yield prop

    def _in_the_air(self, looks: list[int]) -> Iterator[tuple[int, PropModel, Floats]]:
        """Pieces that touch nothing, and so show their whole shape."""
        places: list[Floats] = []
        for at in looks:
            with suppress(VolPoseError):
                points = self.samples.points(number := int(self.numbers[at]))
                labels = _clumps(points, CLUMP * self.size)
                shares = np.bincount(labels) / len(labels)
                for clump in np.flatnonzero((shares > LOOSE[0]) & (shares < LOOSE[1]) & (shares < shares.max())):
                    own = points[labels == clump]
                    centre, length = own.mean(axis=0), np.linalg.norm(np.ptp(own, axis=0)) / self.size
                    is_new = all(np.linalg.norm(centre - place) > LEAST_TRAVEL * self.size for place in places)
                    if is_new and length < LONGEST and np.median(self._gaps(at, self._rigid, own)) > FOREIGN:
                        places.append(centre)
                        yield at, *loose_prop(self.samples, number, own)

    def _in_a_hand(self, looks: list[int], body: Pose, confidence: Floats) -> Iterator[tuple[int, PropModel, Floats]]:
        shares = {at: share for at in looks if (share := self._by_the_hands(at)) > SUSPECT}
        for at in sorted(shares, key=lambda at: (at != looks[0], -shares[at]))[:TRIES]:
            pose, found = self.pose_at(at), []
            posed = replace(body, place=pose.place, heading=pose.heading, angles=pose.angles)
            with suppress(VolPoseError):
                found = held_props(self.samples.surface(int(self.numbers[at])), posed, confidence, self.size)
            yield from ((at, *each) for each in found)
            if found:
                return

    def _is_known(self, prop: FollowedProp, at: int, model: PropModel, placement: Floats) -> bool:
        points = moved(placement, model.points)
        return bool(prop.model.covers(prop.placements[at], points, self.size, OFF_THE_SKIN).mean() > 0.5)

    def _is_real(self, prop: FollowedProp, is_held: bool) -> bool:
        """Not a passing shape, nor scenery, nor a dog."""
        shown = prop.seen > 0
        if shown.mean() < LASTING[is_held] or np.median(prop.seen[shown]) < RIGID:
            return False
        if is_held:
            return True
        gaps = prop.gaps(np.array([self.pose_at(at).joints[KNUCKLES] for at in range(len(shown))]))
        travel = np.linalg.norm(np.ptp(prop.placements[shown, :3, 3], axis=0))
        return bool(travel > LEAST_TRAVEL * self.size and (prop.model.radius or gaps.min() < 2 * HELD))

    def _follow(self, model: PropModel, start: int, placement: Floats) -> Generator[int, None, FollowedProp]:
        placements, seen = np.tile(placement, (len(self.numbers), 1, 1)), np.zeros(len(self.numbers))
        usual = max(model.area_under(placement, self._foreign(start), self.size), 1)
        pattern = Pattern.of(self._ball(model, start, placement)) if model.radius else None
        seen[start], carried = 1, np.zeros(len(seen), bool)
        for way, end in ((1, len(seen)), (-1, -1)):
            for at in range(start + way, end, way):
                in_hands = self._in_hands(model, placements[at - way], at - way, at)
                flying = self._flying(placements, seen, at, way) if at - way != start else placements[at - way]
                placements[at], carried[at] = (*in_hands, placements[at - way])[0], bool(in_hands)
                with suppress(VolPoseError):  # a frame that can no longer be read does not show it
                    found, count = self._best(model, [*in_hands, flying], self._foreign(at), usual)
                    if (share := count / usual) > SEEN:
                        if pattern:
                            found[:3, :3] = pattern.turn_of(self._ball(model, at, found), found[:3, :3])
                        placements[at], seen[at] = found, share
                yield int(self.numbers[at])
        known = (seen > 0) | carried
        for row in placements[:, :3, 3].T:
            row[:] = np.interp(self.numbers, self.numbers[known], row[known])
        return FollowedProp(model, self.samples.scan.placement.matrix, self.size, self.numbers, placements, seen)

    def _best(self, model: PropModel, guesses: list[Floats], points: Floats, usual: int) -> tuple[Floats, int]:
        """The placement, and the area that it has there. Of guesses that fit alike, the one that was nearest."""

        def tried(start: Floats) -> tuple[float, Floats]:
            placement = model.aligned(start, points, self.size)
            correction = np.linalg.norm(moved(placement, model.points[::50]) - moved(start, model.points[::50]), axis=1)
            doubt = 1 + DOUBT * min(correction.mean() / (HELD * self.size), 1)
            return model.covers(placement, points, self.size).sum() / doubt, placement

        best = max(map(tried, guesses), key=itemgetter(0))
        if model.area_under(best[1], points, self.size) < RIGID * usual:
            others = (tried(rigid(best[1][:3, :3], centre)) for centre in self._elsewhere(model, points))
            best = max([best, *((score / (1 + DOUBT), found) for score, found in others)], key=itemgetter(0))
        return best[1], model.area_under(best[1], points, self.size)

    def _elsewhere(self, model: PropModel, points: Floats) -> Iterator[Floats]:
        """Places for its centre, the likeliest first."""
        if len(points) < CLUMPS:
            return
        labels = _clumps(points, CLUMP * self.size)
        for clump in np.argsort(-np.bincount(labels))[:CLUMPS]:
            if len(own := points[labels == clump]) >= CLUMPS:
                radii = 0.9 * model.radius, 1.1 * model.radius
                ball = model.radius and ransac_sphere(own[:300], radii, ON_THE_PROP * self.size)
                yield ball.centre if ball else own.mean(axis=0)

    def _in_hands(self, model: PropModel, placement: Floats, before: int, now: int) -> list[Floats]:
        """Where each hand that held it would have taken it, the nearer first."""
        poses = self.pose_at(before), self.pose_at(now)
        gaps = model.match(moved(np.linalg.inv(placement), poses[0].joints[KNUCKLES]), self.size).distances
        hands = ([rigid(pose.rotations[wrist], pose.joints[wrist]) for pose in poses] for wrist in WRISTS)
        moves = [after @ np.linalg.inv(earlier) for earlier, after in hands]
        return [moves[side] @ placement for side in gaps.argsort() if gaps[side] < HELD * self.size]

    def _flying(self, placements: Floats, seen: Floats, at: int, way: int) -> Floats:
        """With its last step repeated."""
        before, last = placements[[at - 2 * way, at - way]]
        if not seen[[at - 2 * way, at - way]].all():
            return np.array(last)
        ratio = (self.numbers[at] - self.numbers[at - way]) / (self.numbers[at - way] - self.numbers[at - 2 * way])
        spin = Rotation.from_matrix(last[:3, :3] @ before[:3, :3].T).as_rotvec()
        turn = nearest_rotations(Rotation.from_rotvec(SPIN_KEPT * ratio * spin).as_matrix() @ last[:3, :3])
        return rigid(turn, last[:3, 3] + ratio * (last - before)[:3, 3])

    def _ball(self, model: PropModel, at: int, placement: Floats) -> Cloud:
        centre, spacing = placement[:3, 3], model.radius * np.sqrt(4 * np.pi / SPIN_POINTS)
        (cloud,) = self.samples.around(int(self.numbers[at]), centre[None], 1.1 * model.radius, spacing, coloured=True)
        cloud = cloud.where(model.covers(placement, cloud.points, self.size, ON_THE_PROP / 2))
        return replace(cloud, points=(cloud.points - centre).astype(np.float32))

    @cached_property
    def _rigid(self) -> Skin:
        """The subject model may hold the prop too, but as loosely as cloth."""
        return self.model.skin[np.flatnonzero(self.model.rigidity[:SKIN_POINTS] > FIRM)]

    def _gaps(self, at: int, skin: Skin, points: Floats) -> Floats:
        term = IcpTerm(skin, np.ones(len(skin)), points, 1, 1, self.size)
        return term.match(self.pose_at(at))[0].distances / self.size

    def _foreign(self, at: int) -> Floats:
        points = self.samples.points(int(self.numbers[at]))
        return points[self._gaps(at, self._rigid, points) > FOREIGN]

    def _by_the_hands(self, at: int) -> float:
        try:
            points = self.samples.points(int(self.numbers[at]))
        except VolPoseError:
            return 0
        if np.mean(self._gaps(at, self.model.leading(SKIN_POINTS), points[:500]) > FOREIGN) > MISFIT:
            return 0
        reach = np.linalg.norm(points[:, None] - self.pose_at(at).joints[KNUCKLES], axis=2).min(axis=1)
        near = points[reach < BY_A_HAND * self.size]
        return (
            float(np.sum(self._gaps(at, self.model.leading(SKIN_POINTS), near) > OFF_THE_SKIN) / len(points))
            if len(near)
            else 0
        )


def _clumps(points: Floats, reach: float) -> Indices:
    """A label for each point, shared by those that are joined by steps of about `reach`."""
    order, starts = voxels(points - points.mean(axis=0), reach / 2)
    pairs = KDTree(points[order[starts]]).query_pairs(1.25 * reach, output_type="ndarray")
    labels = np.empty(len(points), int)
    labels[order] = np.repeat(connected_components(len(starts), pairs), np.diff(starts, append=len(points)))
    return labels
