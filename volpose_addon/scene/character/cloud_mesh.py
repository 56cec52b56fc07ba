"""Point clouds as meshes."""

from functools import partial

import bpy
import numpy as np

from ...core.geometry.point_cloud import sample
from ...core.model.errors import VolPoseError
from ...core.model.surface import Surface
from ...core.scan.segmentation import FEWEST_POINTS
from ...core.skinning.binding import scenery_in
from ...core.surface.rebuilding import surface_of_cloud
from .. import attributes
from ..objects import add_scan
from .skin_build import SkinBuild, Steps
from .skinning import scanned_surface

MOST_POINTS = 1_800_000  # which fill a texture of 2,048 texels a side


def mesh_clouds(build: SkinBuild) -> Steps[None]:
    """The clouds among the skins become one new, coloured mesh of the person, in the active collection."""
    clouds = [skin for skin in build.skins if not skin.data.polygons]
    if not clouds or not (build.settings.mesh_clouds or build.is_export):
        return
    cloud, triangles = cloud_of(clouds), build.settings.triangles
    own = ~(yield "Finding the floor", partial(scenery_in, cloud, build.joints, build.proxy))
    if own.sum() < FEWEST_POINTS:
        raise VolPoseError("The cloud has too few points on the person to make a mesh; use a denser scan.")
    person = Surface(cloud.points[own], None if cloud.colours is None else cloud.colours[own])
    person = Surface(**vars(sample(person, MOST_POINTS)))
    made = add_scan("Skin", (yield "Meshing the cloud", partial(surface_of_cloud, person, build.joints, triangles)))
    build.meshed = made, person
    build.skins = [*(skin for skin in build.skins if skin not in clouds), made]
    if not build.is_export:
        bpy.data.batch_remove([*clouds, *(cloud.data for cloud in clouds)])


def cloud_of(clouds: list[bpy.types.Object]) -> Surface:
    """Meshes of vertices alone as one cloud, as they were scanned."""
    points = scanned_surface(clouds).points
    if not all(cloud.data.color_attributes for cloud in clouds):
        return Surface(points)
    colours = [attributes.read(cloud.data.color_attributes[0].data, "color_srgb", 4) for cloud in clouds]
    return Surface(points, attributes.to_bytes(np.concatenate(colours)))
