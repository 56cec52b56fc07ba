"""How large the person is. One camera cannot tell, so it comes from whatever else is known."""

import numpy as np

from ..body_model.template import JOINT, TEMPLATE_HEIGHT
from ..model.errors import VolPoseError
from ..model.placement import STATURES
from ..model.skeleton import BODY_JOINTS, SIDES
from . import ray_method
from .initialisation import first_places
from .keypoints import Ground, Observations, Person
from .kinematic_model import size_of, spans, usual_skeleton

_PAIRS = (("hip", "shoulder"), ("hip", "knee"), ("knee", "ankle"))
_STANDING = [(JOINT[f"{side}_{start}"], JOINT[f"{side}_{end}"]) for side in SIDES for start, end in _PAIRS]


def sizes(observed: Observations, person: Person, ground: Ground | None) -> tuple[float, float, str]:
    """The person's size and the pose model's, as multiples of the template's, and what the first comes from."""
    usual, lengths, source = usual_skeleton()[0], spans(person.bones), "rig" if person.actor else "bones"

    def total(bones: list[tuple[int, int]]) -> float:
        return sum(float(np.linalg.norm(usual[end] - usual[start])) for start, end in bones)

    standing, shown = _lengths_shown(observed, _STANDING), _lengths_shown(observed, list(lengths))
    model = sum(standing.values()) / total(list(standing))
    if shown and not observed.from_network:
        return model * sum(lengths[bone] for bone in shown) / sum(shown.values()), model, source
    if lengths:
        return sum(lengths.values()) / total(list(lengths)), model, source
    if person.actor:
        return float(size_of(person.actor.rest)), model, source
    if person.height:
        return person.height / TEMPLATE_HEIGHT, model, "height"
    if ground and (factor := _size_on_ground(observed, ground, model)):
        return factor * model, model, "ground"
    return model, model, "guess"


def _lengths_shown(observed: Observations, bones: list[tuple[int, int]]) -> dict[tuple[int, int], float]:
    """In the pose model's 3D poses, for the bones that have a keypoint at each end."""
    at = dict(zip(observed.names, observed.relative.swapaxes(0, 1), strict=True))
    ends = {bone: [at[BODY_JOINTS[joint]] for joint in bone if BODY_JOINTS[joint] in at] for bone in bones}
    return {bone: float(np.median(np.linalg.norm(p[1] - p[0], axis=1))) for bone, p in ends.items() if len(p) == 2}


def _size_on_ground(observed: Observations, ground: Ground, model_size: float) -> float | None:
    """By how much the pose model's person must grow for their feet to reach the ground; None if no foot shows."""
    ankles = observed.columns("left_ankle", "right_ankle")
    if not ankles or (observed.ray_weights[:, ankles].max(axis=1) > 0.25).mean() < 0.2:
        return None
    lower, feet, standing = ray_method.supporting_foot(observed, ground, ray_method.ANKLE_HEIGHT)
    depths = first_places(observed, 1.0)[np.arange(len(lower)), lower, 2]
    factor = float(np.median((feet[:, 2] / depths)[standing])) if standing.any() else np.inf
    if not STATURES[0] <= (height := factor * model_size * TEMPLATE_HEIGHT) <= STATURES[1]:
        found = f"would be {height:.3g} m tall" if standing.any() else "cannot stand"
        raise VolPoseError(
            f"On the ground that the camera's place implies, the person {found}; check that the camera is placed in "
            "metres over a ground at z = 0, or leave its place out."
        )
    return factor
