"""Everything that the pipeline finds about one scan, stage by stage, in metres with Z up."""

from collections.abc import Mapping
from dataclasses import dataclass

from .body_model.pose import Pose
from .geometry.camera import Camera
from .model.arrays import Bytes, Floats, Mask
from .model.corrections import Corrections
from .model.placement import Placement
from .model.settings import Settings
from .model.skeleton import Joints
from .skinning.proxy_body import ProxyBody, template_proxy
from .triangulation.cross_sections import Section


@dataclass(frozen=True)
class View:
    camera: Camera
    picture: Bytes  # (height, width, 3), sRGB, top row first
    keypoints: Floats  # (15, 2): PAPER_JOINTS as column and row


@dataclass(frozen=True)
class JointRays:
    """One ray for each view and each of PAPER_JOINTS, with left and right repaired."""

    origins: Floats  # (views, 15, 3)
    directions: Floats  # (views, 3)
    kept: Mask  # (views, 15): passes through the intersection sphere
    crossings: Floats  # (15, 3): the joints before refinement


@dataclass(frozen=True)
class Estimate:
    settings: Settings
    corrections: Corrections
    placement: Placement
    views: tuple[View, ...]  # the first four are front, left, back and right
    rays: JointRays
    sections: Mapping[str, Section]  # by joint name; some joints have none
    joints: Joints
    body: Pose | None = None  # the fitted template; None from the geometric method

    @property
    def proxy(self) -> ProxyBody | None:
        """What the skin takes its weights from; without it, the bones alone."""
        return template_proxy(self.body) if self.body else None
