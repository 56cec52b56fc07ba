"""Clips as a GLB's animations. Blender's exporter would take several milliseconds for each frame."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from ..core.model.arrays import Floats
from ..core.model.rotations import continuous_quaternions
from ..formats.glb import Glb
from ..scene.character.keyframes import STILL, inverse
from .sampling import Clip

_Y_UP = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


class Bones:
    """The nodes of a file that was written at rest."""

    def __init__(self, glb: Glb) -> None:
        self.glb, nodes = glb, glb.json["nodes"]
        joints = {joint for skin in glb.json.get("skins", ()) for joint in skin["joints"]}
        self.numbers: dict[str, int] = {nodes[joint]["name"]: joint for joint in joints}
        self._parents = {child: number for number, node in enumerate(nodes) for child in node.get("children", ())}
        self._rests = {number: self._rest(number) for number in range(len(nodes))}

    def _rest(self, number: int) -> Floats:
        node, local = self.glb.json["nodes"][number], np.eye(4)
        local[:3, :3] = Rotation.from_quat(node.get("rotation", (0, 0, 0, 1))).as_matrix()
        local[:3, 3] = node.get("translation", 0)
        return self._rest(self._parents[number]) @ local if number in self._parents else local

    def local_poses(self, moves: Mapping[str, Floats]) -> Iterator[tuple[int, Floats, Floats]]:
        """Each bone's node, with its (frames, 4) rotations and (frames, 3) translations."""
        turned = {self.numbers[name]: _Y_UP @ move @ _Y_UP.T for name, move in moves.items() if name in self.numbers}
        for number, move in turned.items():
            above = parent = self._parents[number]
            while above not in turned and above in self._parents:
                above = self._parents[above]
            own = inverse(turned[above]) @ move if above in turned else move
            local = np.linalg.inv(self._rests[parent]) @ own @ self._rests[number]
            yield number, continuous_quaternions(local[:, :3, :3]), local[:, :3, 3]

    def pose(self, moves: Mapping[str, Floats]) -> None:
        """The moves' first frame becomes the file's default pose."""
        for number, rotations, translations in self.local_poses(moves):
            node = self.glb.json["nodes"][number]
            node["rotation"], node["translation"] = rotations[0].tolist(), translations[0].tolist()

    def animate(self, clips: Sequence[Clip], meshes: Mapping[str, Sequence[str]]) -> None:
        """`meshes` names the nodes that stand for each mesh of the clips."""
        nodes, poses = self.glb.json["nodes"], [list(self.local_poses(clip.moves)) for clip in clips]
        # What one clip moves, all must set, since some players keep a bone where the clip before has left it.
        shifting = {
            number
            for pose in poses
            for number, _, translations in pose
            if np.abs(translations - nodes[number].get("translation", 0)).max() > STILL
        }
        morphing = {level: name for clip in clips for name in clip.weights for level in meshes.get(name, ())}
        self.glb.json["animations"] = []
        for clip, pose in zip(clips, poses, strict=True):
            tracks = [(number, "rotation", rotations) for number, rotations, _ in pose]
            tracks += [(number, "translation", places) for number, _, places in pose if number in shifting]
            for number, node in enumerate(nodes):
                if "mesh" in node and node["name"] in morphing:
                    names = self.glb.json["meshes"][node["mesh"]].get("extras", {}).get("targetNames", ())
                    given = clip.weights.get(morphing[node["name"]], {})
                    columns = [given.get(name, np.zeros(clip.length)) for name in names]
                    tracks += [(number, "weights", np.column_stack(columns).ravel())] if names else []
            self.glb.json["animations"].append(self._animation(clip, tracks))

    def _animation(self, clip: Clip, tracks: Sequence[tuple[int, str, Floats]]) -> dict[str, Any]:
        seconds = (np.arange(clip.length) / clip.fps).astype(np.float32)
        times = self.glb.add(seconds, None, min=[0.0], max=[float(seconds[-1])])
        return {
            "name": clip.name,
            "samplers": [
                {"input": times, "output": self.glb.add(keys.astype(np.float32), None)} for *_, keys in tracks
            ],
            "channels": [
                {"sampler": index, "target": {"node": number, "path": path}}
                for index, (number, path, _) in enumerate(tracks)
            ],
        }
