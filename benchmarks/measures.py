"""How far one take's result lies from its truth. score.py defines each measure."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from .cases.joints import SIDES
from .inside import inside

SCORED = [f"{s}_{j}" for j in ("shoulder", "elbow", "wrist", "hip", "knee", "ankle") for s in SIDES]
FINGERS = [f"{s}_{f}_{n}" for s in SIDES for f in ("thumb", "index", "middle", "ring", "pinky") for n in (1, 2, 3)]
MISSING_MM = 1000.0
GROSS_MM, GOOD_MM = 100, 30
DOUBTFUL = 0.5
# For each kind of rotation: the joints that turn, and the joint that each one's bone points at.
BONES = {
    "limb_deg": {"shoulder": "elbow", "elbow": "wrist", "hip": "knee", "knee": "ankle"},
    "hand_deg": {"wrist": "middle_1"},
    "foot_deg": {"ankle": "toe"},
}
AXES = {sign + name: np.eye(3)[index] * int(sign + "1") for sign in ("", "-") for index, name in enumerate("xyz")}


@dataclass(frozen=True)
class Take:
    truth: dict[str, np.ndarray]
    result: dict[str, Any]  # empty for a take that was refused, or that lacks frames or limb joints

    @classmethod
    def load(cls, truth_file: Path, result_file: Path) -> "Take":
        with np.load(truth_file) as arrays:
            truth = dict(arrays)
        result = json.loads(result_file.read_text(encoding="utf-8")) if result_file.exists() else {}
        whole = len(result.get("positions", ())) == len(truth["positions"]) and set(SCORED) <= {*result["joint_names"]}
        return cls(truth, result if whole else {})

    def has(self, names: list[str]) -> bool:
        return set(names) <= set(self.result.get("joint_names", ()))

    def columns(self, names: list[str]) -> list[int]:
        return [list(self.truth["joint_names"]).index(name) for name in names]

    def in_view(self, names: list[str]) -> list[str]:
        return [name for name, seen in zip(names, self.truth["in_view"][self.columns(names)], strict=True) if seen]

    def found(self, field: str, names: list[str]) -> np.ndarray:
        """(frames, joints, ...) from the result."""
        return np.array(self.result[field], float)[:, [self.result["joint_names"].index(name) for name in names]]

    def errors(self, names: list[str]) -> np.ndarray:
        """(frames, joints, 3), in millimetres."""
        expected = self.truth["positions"][:, self.columns(names)]
        found = self.found("positions", names) if self.result else np.full_like(expected, np.nan)
        error = (found - expected) * self.truth["mm_per_unit"]
        return np.where(np.isfinite(error), error, MISSING_MM / 3**0.5)

    def distances(self, names: list[str]) -> np.ndarray:
        return np.linalg.norm(self.errors(names), axis=-1)


def figures(take: Take) -> dict[str, float]:
    """The measures that every take has, rigged or not."""
    names = take.in_view(SCORED)
    error, distance = take.errors(names), take.distances(names)
    scores = {"mpjpe": distance.mean(), "gross": 100 * (distance > GROSS_MM).mean()}
    if len(error) > 2:
        local = np.einsum("fjab,fja->fjb", take.truth["rotations"][:, take.columns(names)], error)
        scores["tracking"] = np.linalg.norm(local - local.mean(axis=0), axis=-1).mean()
        scores["tsd"] = distance.std(axis=0).mean()
        scores["jitter"] = np.linalg.norm(np.diff(error, 2, axis=0), axis=-1).mean()
        if distance.min() >= MISSING_MM - 1:
            scores |= dict.fromkeys(("tracking", "tsd", "jitter"), MISSING_MM)
    return {name: round(float(value), 2) for name, value in scores.items()}


def samples(take: Take) -> dict[str, np.ndarray]:
    """For each further measure that the result allows, the values to be averaged over a suite."""
    if not take.result:
        return {}
    truth, result, limbs = take.truth, take.result, take.in_view(SCORED)
    values: dict[str, np.ndarray] = {}
    if "confidence" in result:
        distance, doubted = take.distances(limbs), 100.0 * (take.found("confidence", limbs) < DOUBTFUL)
        values |= {"gross_doubted": doubted[distance > GROSS_MM], "good_doubted": doubted[distance <= GOOD_MM]}
    if take.has(trunk := ["pelvis", "neck", "head"]):
        joints = take.found("positions", take.in_view(trunk) + limbs)[0]
        values["inside"] = 100.0 * inside(joints, truth["vertices"], truth["faces"])
    for measure, names in (("neck", ["neck"]), ("head", ["head"]), ("fingers", FINGERS)):
        if take.has(names):
            values[measure] = take.distances(take.in_view(names))
    if "rotations" in result:
        values |= {measure: _rotation_errors(take, bones) for measure, bones in BONES.items()}
    if "metres_per_unit" in result:
        values["unit"] = 100.0 * np.isclose([1000 * result["metres_per_unit"]], truth["mm_per_unit"], rtol=0.01)
    if "up" in result and np.abs(truth["up"]).max() > 0.999:
        values["up"] = 100.0 * np.array([AXES[result["up"]] @ truth["up"] > 0.999])
    return {measure: found.ravel() for measure, found in values.items() if found.size}


def _rotation_errors(take: Take, bones: dict[str, str]) -> np.ndarray:
    ends = {f"{side}_{joint}": f"{side}_{end}" for side in SIDES for joint, end in bones.items()}
    angles = []
    for name in take.in_view(list(ends)):
        start, end = take.columns([name, ends[name]])
        rest = take.truth["rest_positions"][end] - take.truth["rest_positions"][start]
        if not rest.any():  # the rig has no fingers or toes
            continue
        expected = take.truth["rotations"][:, start] @ _t_pose_to_rest(name, rest)
        cosine = (np.einsum("fab,fab->f", expected, take.found("rotations", [name])[:, 0]) - 1) / 2
        angles.append(np.degrees(np.arccos(cosine.clip(-1, 1))))
    return np.array(angles)


def _t_pose_to_rest(name: str, bone: np.ndarray) -> np.ndarray:
    """The least turn from a bone's direction in the exact T-pose to its direction in a character's rest pose."""
    side, joint = name.split("_")
    if joint == "ankle":  # soles lie flat in both poses, whatever the slope from ankle to toe
        ideal, bone = AXES["-y"], bone * [1, 1, 0]
    else:
        ideal = AXES["-z" if joint in ("hip", "knee") else "x" if side == "left" else "-x"]
    return Rotation.align_vectors(bone, ideal)[0].as_matrix()
