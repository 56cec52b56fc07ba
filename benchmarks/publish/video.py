"""One ordinary camera: keypoints, rendered and real footage, and a camera that moves."""

import numpy as np

from volpose_addon.core.lifting.keypoints import Viewpoint
from volpose_addon.core.lifting.ray_method import bone_lengths
from volpose_addon.core.model.keypoint_layouts import ORDERS
from volpose_addon.workflows.lift import lift_file

from ..tables import Rows, markdown
from ..video import moving_camera as moving
from ..video.real import calibration, errors, reference
from ..video.score import LIMBS, from_hips, from_pelvis, lifted
from .bench import Bench

FILMED = 2  # seconds


def keypoints(bench: Bench) -> str:
    rows = Rows()
    for method in ("geometric", "fit"):
        for lengths in ("known", "from the ground"):
            scores = []
            for take in bench.some(bench.cases.lifting("keypoints")):
                bones = ["--bones", str(take / "bones.json")] if lengths == "known" else []
                found, truth = lifted(take, "--method", method, *bones)
                misfit = 1000 * np.abs((bone_lengths(found) - bone_lengths(truth)).mean(axis=0))[1:].mean()
                given = np.load(take / "input.npz")["points3d"]
                scores.append((from_pelvis(given, truth), from_pelvis(found, truth), misfit))
            before, after, misfits = np.transpose(scores)
            rows[f"`{method}`, lengths {lengths}"] = {
                "Error, mm": after.mean(),
                "Cut, %": round(100 * (1 - after.mean() / before.mean())),
                "Error in the lengths, mm": misfits.mean(),
                "In the worst take": misfits.max(),
            }
    return markdown("Method", rows)


def footage(bench: Bench) -> str:
    rows = Rows()
    for known in ("The ground", "The ground and the bones", "The height alone"):
        scores = []
        for take in bench.some(bench.cases.lifting("video")):
            height = ["--height", str(np.load(take / "truth.npz")["height"])]
            flags = height if "height" in known else ["--bones", str(take / "bones.json")] * ("bones" in known)
            found, truth = lifted(take, *flags, ground="ground" in known)
            own = np.load(take / "peer.npy")[:, [ORDERS["MediaPipe"].index(name) for name in LIMBS]]
            pelvis = 100 * np.mean(np.linalg.norm((found - truth)[:, 0], axis=1) / np.linalg.norm(truth[:, 0], axis=1))
            scores.append((from_hips(own, truth[:, 3:]), from_hips(found[:, 3:], truth[:, 3:]), pelvis))
        peer, ours, pelvises = np.transpose(scores)
        rows[known] = {"Error, mm": round(ours.mean()), "MediaPipe's, mm": round(peer.mean())}
        rows[known] |= {"Least cut of a take, %": round(100 * (1 - ours / peer).min()), "Pelvis, %": pelvises.mean()}
        rows[known]["The worst take's"] = pelvises.max()
    return markdown("Known", rows)


def real(bench: Bench) -> str:
    rows, folder = Rows(), bench.data / "video"
    for number in bench.some((1, 2)):
        lens, rotation = calibration(folder, number)
        truth, row = reference(folder) @ rotation.T, rows.setdefault(f"`cam0{number}`", {})
        for column, viewpoint in {"With an assumed lens, mm": None, "With its own, mm": Viewpoint(lens)}.items():
            own = lift_file(folder / f"cam0{number}.mp4", viewpoint, span=(1, len(truth)))[0].lifted
            row[column] = errors(own.motion, own.to_camera, truth).mean()
        row["The ground's tilt, ° off"] = np.degrees(np.arccos(own.to_camera[:3, 2] @ rotation[:, 2]))
    return markdown("Video", rows)


def moving_camera(bench: Bench) -> str:
    rows, lens = Rows(), moving.pinhole(640, 360, 470)
    for name in (*bench.some(list(moving.TURNS)), *bench.some(list(moving.MOVES))):
        views = [(moving.TURNS | moving.MOVES)[name](index / moving.FPS) for index in range(FILMED * moving.FPS)]
        motion = moving.measure(moving.Room(bench.cases.seed).film(lens, views), lens)
        rows[name.capitalize()] = {
            "Worst error in its turn, °": moving.worst_degrees(motion, views) if name in moving.TURNS else "",
            "Doubted": f"From {motion.unknown.argmax() / moving.FPS:.2f} s" if motion.unknown.any() else "No",
        }
    return markdown("The camera", rows, 2)
