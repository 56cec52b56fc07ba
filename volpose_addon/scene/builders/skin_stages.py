"""The stages that take copies of a scan to a finished skin, in order."""

from ...core.model.memory import release_memory
from ..character.cloud_mesh import mesh_clouds
from ..character.completion import complete_skins
from ..character.other_frames import keep_other_frames
from ..character.props import part_props, place_props
from ..character.rebuilding import rebuild_skins
from ..character.skin_build import SkinBuild, Steps
from ..character.skinning import bind_skins
from ..character.twist_bones import keep_twist_edits, weight_twists

STAGES = (
    keep_twist_edits,
    part_props,
    keep_other_frames,
    mesh_clouds,
    complete_skins,
    bind_skins,
    rebuild_skins,
    weight_twists,
    place_props,
)


def build_skin(build: SkinBuild) -> Steps[None]:
    for stage in STAGES:
        yield from stage(build)
        release_memory()
