"""Taking pictures of a cloud and finding the person in them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ..geometry.camera import Camera
from ..geometry.point_cloud import Cloud, point_spacing, thin
from ..model.arrays import Bytes
from ..model.parallel import parallel_map
from ..views.camera_placement import ViewRig
from ..views.projection import project_cloud
from .detector import Detection, Detector

VIEW_VOXEL = 0.007  # metres: a little finer than the network's pixels


@dataclass(frozen=True)
class ViewDetection:
    camera: Camera
    picture: Bytes
    detection: Detection


@dataclass(frozen=True)
class Subject:
    """A cloud made ready for the cameras."""

    cloud: Cloud
    spacing: float
    detector: Detector

    @classmethod
    def of(cls, cloud: Cloud, detector: Detector) -> "Subject":
        even = thin(cloud, VIEW_VOXEL)
        return cls(even, point_spacing(even.points), detector)

    def in_clay(self) -> "Subject":
        return replace(self, cloud=replace(self.cloud, colours=None))

    def see(self, view_rig: ViewRig, cameras: Sequence[Camera], rendered: Sequence[Bytes] = ()) -> list[ViewDetection]:
        """What each camera sees. The first cameras' pictures may come ready `rendered`."""

        def view(index: int) -> ViewDetection:
            camera = cameras[index]
            picture = rendered[index] if index < len(rendered) else project_cloud(self.cloud, camera, self.spacing)
            return ViewDetection(camera, picture, self.detector(picture, view_rig.region(camera)))

        return parallel_map(view, range(len(cameras)))
