"""What to call files that a job does not read."""

from collections import Counter
from collections.abc import Collection
from pathlib import Path

from ..core.model.errors import VolPoseError

_SHAPES = {
    ".3ds": "3D Studio",
    ".3mf": "3MF",
    ".4ds": "4Dviews",
    ".abc": "Alembic",
    ".bgeo": "Houdini geometry",
    ".blend": "Blender",
    ".crt": "Corto",
    ".dae": "Collada",
    ".e57": "E57",
    ".ksplat": "KSplat",
    ".npy": "NumPy",
    ".npz": "NumPy",
    ".oms": "Arcturus OMS",
    ".prt": "Krakatoa",
    ".ptx": "PTX",
    ".sog": "SOG splat",
    ".usd": "USD",
    ".usda": "USD",
    ".usdc": "USD",
    ".usdz": "USD",
    ".uvol": "UVOL",
    ".vdb": "OpenVDB",
    ".vtk": "VTK",
    ".vtp": "VTK",
    ".wrl": "VRML",
    ".x3d": "X3D",
}
# These often lie beside frames, so they name a folder only when nothing else does.
_COMPANIONS = {
    ".bmp": "BMP picture",
    ".exr": "OpenEXR picture",
    ".jpeg": "JPEG picture",
    ".jpg": "JPEG picture",
    ".json": "JSON",
    ".ktx2": "KTX picture",
    ".mov": "QuickTime video",
    ".mp4": "MP4 video",
    ".mtl": "material",
    ".png": "PNG picture",
    ".tif": "TIFF picture",
    ".tiff": "TIFF picture",
    ".webp": "WebP picture",
}


def format_name(suffix: str) -> str | None:
    return (_SHAPES | _COMPANIONS).get(suffix.lower())


def refuse_other_format(folder: Path, suffixes: Collection[str]) -> None:
    """Raises if the folder's numbered files are of a kind that is not among `suffixes`."""
    numbered = (file for file in folder.glob("[!.]*") if any(map(str.isdecimal, file.stem)) and file.is_file())
    counts = Counter(file.suffix.lower() for file in numbered if file.suffix and file.suffix.lower() not in suffixes)
    if series := [suffix for suffix, count in counts.items() if count > 1]:
        suffix = max(series, key=lambda suffix: (suffix in _SHAPES, suffix not in _COMPANIONS, counts[suffix]))
        name = format_name(suffix)
        kind = f"{name} files ({suffix})" if name else f"{suffix} files"
        raise VolPoseError(
            f"{folder} holds {kind}, which VolPose does not read as these frames; use {', '.join(suffixes)}."
        )
