"""What a take's other frames show of the surface that the bound frame hides."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from ...model.arrays import Bytes, Floats, Indices, Mask
from ...model.kinematics import transform
from ...model.motion import Motion
from ...model.skeleton import PAPER_JOINTS, Joints
from ...skinning.rest_pose import blend_between
from .body import Body

FRAMES = 6
POINTS = 40_000  # of each
DIFFERENT = 0.3  # radians, at the main joint that turns most: a frame that is more alike shows nothing new
HIDDEN = 0.035  # a vertex this near to another limb could not be seen, and a point further off is not its own
ASIDE = 0.012  # how far from a vertex's normal its point may lie


def telling_frames(motion: Motion, bind: int) -> list[int]:
    """The indices of a few trusted frames that differ from the bound one, and from each other, as much as any."""
    turns = motion.only(PAPER_JOINTS).rotations
    apart, chosen = np.where(np.isin(motion.frames, motion.doubtful), 0, np.inf), [bind]
    while len(chosen) <= FRAMES:
        differences = np.linalg.norm(turns - turns[chosen[-1]], axis=(2, 3)) / np.sqrt(2)
        apart = np.minimum(apart, np.where(differences.max(axis=1) > DIFFERENT, differences.mean(axis=1), 0))
        if not apart.any():
            break
        chosen.append(int(apart.argmax()))
    return chosen[1:]


@dataclass(frozen=True)
class Frame:
    points: Floats
    colours: Bytes | None
    joints: Joints


class OtherFrames:
    """`seen` says which of the body's vertices any frame shows, and `heights` how far over each the surface lay."""

    def __init__(self, body: Body, frames: Sequence[Frame]) -> None:
        self._body, self._frames = body, frames
        self._trees = [KDTree(frame.points, balanced_tree=False, compact_nodes=False) for frame in frames]
        self._rises = np.full((len(frames), len(body.points)), np.nan)
        for row, frame, tree in zip(self._rises, frames, self._trees, strict=True):
            posed = body.posed(frame.joints)
            offsets = frame.points[tree.query(posed.points, eps=0.2)[1]] - posed.points
            rises = np.sum(offsets * posed.normals, axis=1)
            aside = np.linalg.norm(offsets - rises[:, None] * posed.normals, axis=1)
            seen = (aside < ASIDE) & (rises < HIDDEN) & (rises > -HIDDEN / 2)
            ahead = (posed.points + 1.5 * HIDDEN * posed.normals)[seen]
            seen[seen] = KDTree(posed.points).query(ahead, distance_upper_bound=HIDDEN)[0] == np.inf
            row[seen] = rises[seen]
        self.seen, self.heights = _medians(self._rises)

    def colours_at(self, places: Floats, vertices: Indices) -> tuple[Mask, Floats]:
        """Which places in the open pose have a colour, and those colours. Each moves as one of the body's vertices."""
        found, body = np.full((len(self._frames), len(places), 3), np.nan), self._body
        for row, frame, tree, rises in zip(found, self._frames, self._trees, self._rises, strict=True):
            if frame.colours is not None and (seen := np.isfinite(rises[vertices])).any():
                posed = transform(blend_between(body.weights[vertices[seen]], body.joints, frame.joints), places[seen])
                row[seen] = frame.colours[tree.query(posed, eps=0.2)[1]]
        known, colours = _medians(found)
        return known[:, 0], colours


def _medians(rows: Floats) -> tuple[Mask, Floats]:
    """Where any row has a number, and the median of those that have; zero elsewhere."""
    counts = np.isfinite(rows).sum(axis=0)
    ordered = np.sort(np.concatenate([rows, np.full((1, *rows.shape[1:]), np.nan)]), axis=0)
    return counts > 0, np.nan_to_num(np.take_along_axis(ordered, (counts // 2)[None], axis=0)[0])
