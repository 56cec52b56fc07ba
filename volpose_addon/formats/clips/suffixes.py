"""The files that hold clips. Registration needs these, so nothing is imported."""

GLTF_SUFFIXES = (".glb", ".gltf", ".vrm", ".vrma")
BLENDER_SUFFIXES = (".fbx", ".blend")  # which only Blender reads
CLIP_SUFFIXES = (".bvh", *GLTF_SUFFIXES, *BLENDER_SUFFIXES, ".json")
