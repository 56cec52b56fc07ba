"""The camera file of a video: its lens, and perhaps its place over the ground."""

from pathlib import Path

from scipy.spatial.transform import Rotation

from ...core.geometry.transforms import rigid
from ...core.lifting.keypoints import Viewpoint
from ..config import Table, first_key, numbers, read_document, reading
from ..errors import UnreadableError
from ..intrinsics import lens_from, matrix_from, stated_size, transform_from

HIGHEST = 200.0  # metres over the ground
LEAST_MIDDLE = 16  # pixels from the picture's corner


def read_viewpoint(path: Path, size: tuple[int, int] | None) -> Viewpoint:
    """For upright pictures of a given size; keypoints come without one."""
    with reading(path):
        table = read_document(path)
        lens = lens_from(table, *(size or stated_size(table) or _size_round_the_middle(table)))
        if not first_key(table, "R", "t", "rvec", "tvec"):
            return Viewpoint(lens)
        if first_key(table, "rvec", "tvec"):
            to_camera = rigid(Rotation.from_rotvec(numbers(table, "rvec", 3)).as_matrix(), numbers(table, "tvec", 3))
        else:
            to_camera = transform_from(table)
        height = -to_camera[:3, 2] @ to_camera[:3, 3]
        if not to_camera[:3, 3].any() and to_camera[:3, :3].trace() == 3:
            return Viewpoint(lens)  # what calibration tools write for a camera whose place is unknown
        if not 0 < height < HIGHEST:
            remedy = "give them from the world to the camera, in metres with Z up, or leave them out"
            raise UnreadableError(f"has an R and t that put the camera {height:.3g} m over the ground", remedy)
        return Viewpoint(lens, to_camera)


def _size_round_the_middle(table: Table) -> tuple[int, int]:
    middle = matrix_from(table)[:2, 2]
    if middle.min() < LEAST_MIDDLE:
        raise UnreadableError("has a K that is not in pixels", "give it in pixels from the picture's top left corner")
    return round(2 * middle[0]), round(2 * middle[1])
