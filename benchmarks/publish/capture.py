"""Depth cameras: real recordings against other tools, and a simulated stage against its truth."""

from importlib.util import find_spec

import numpy as np

from ..capture.real import against_reference, against_sdk
from ..tables import markdown
from .bench import Bench
from .cache import UnavailableError


def _results(title: str, found: dict[str, str]) -> str:
    return markdown(title, {label: {"Result": text} for label, text in found.items()})


def sdk(bench: Bench) -> str:
    if not find_spec("pyk4a"):
        raise UnavailableError("It needs pyk4a.")
    apart = against_sdk(bench.data / "rgbd/azure_kinect/recording.mkv")
    found = {"In space": f"{apart['point mm']:.3f} mm", "In the colour picture": f"{apart['colour px']:.3f} px"}
    return _results("The most that any third pixel differs", found)


def boards(bench: Bench) -> str:
    apart, errors = against_reference(bench.data / "rgbd/charuco_4cam")
    places, turns = (sorted(camera[key] for camera in apart.values()) for key in ("mm", "degrees"))
    own, reference = (errors[who]["rigid board, rms px"] for who in ("VolPose", "reference"))
    found = {
        "The cameras' places, after one rigid alignment": f"{places[0]:.1f} to {places[-1]:.1f} mm apart",
        "Their turns": f"{turns[0]:.2f} to {turns[-1]:.2f}° apart",
        "Reprojection of the same corners, root mean square": f"{own:.2f} px; Caliscope's {reference:.2f}",
    }
    return _results("Against Caliscope", found)


def simulated(bench: Bench) -> str:
    from ..capture.simulated import calibrate, joints

    cases, rig = bench.cases.recordings(), bench.new_folder() / "rig.json"
    errors, to_rig = calibrate(cases, rig)
    truths, means = bench.some(sorted(cases.glob("truth/*.npz"))), []
    for kind, flags, to_take in (("takes", ["--rig", str(rig)], to_rig), ("clouds", [], np.eye(4))):
        scores = [joints(cases / kind / truth.stem, truth, bench.new_folder(), flags, to_take) for truth in truths]
        means.append({key: np.mean([own[key] for own in scores]) for key in ("mpjpe", "tracking")})
    both = {key: " and ".join(f"{own[key]:.1f}" for own in means) + " mm" for key in means[0]}
    found = {
        "Registration: the mean distance between two cameras' ideas of a point": f"{errors['registration']:.2f} mm",
        "The floor's height, at worst": f"{errors['floor']:.1f} mm",
        "Joint error from the recordings, and from ready-made clouds of the same frames": both["mpjpe"],
        "Tracking error, likewise": both["tracking"],
    }
    return _results("Simulated", found)
