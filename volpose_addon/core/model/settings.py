"""Every setting, declared once. The panel, the command line and the manual derive from this."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from enum import IntEnum
from typing import Any, TypeVar

from .errors import VolPoseError

T = TypeVar("T")
USUAL_FPS, FPS_LIMITS = 30.0, (1.0, 1000.0)
LARGEST, EVERYONE = 0, -1  # of the people in some footage, who are otherwise counted from the left


class Stage(IntEnum):
    """The steps of the pipeline in order. Changing a setting re-runs its stage and those after."""

    ORIENT = 0
    SEE = 1
    INTERSECT = 2
    CENTRE = 3
    FIT = 4
    SKIN = 5
    CLEAN = 6
    EXPORT = 7


@dataclass(frozen=True)
class Declaration:
    label: str
    help: str
    stage: Stage
    limits: tuple[float, float] | None = None
    unit: str = ""  # "m" for a length
    choices: Mapping[str, str] | None = None  # value to label


def setting(default: T, label: str, help: str, stage: Stage, **details: Any) -> T:
    # The skin's and the export's settings move no joint, so they must never make a solved skeleton look out of date.
    counts, declared = stage not in (Stage.SKIN, Stage.EXPORT), Declaration(label, help, stage, **details)
    return field(default=default, compare=counts, repr=counts, metadata={"declaration": declared})


@dataclass(frozen=True)
class Settings:
    method: str = setting(
        "fit",
        "Method",
        "Body Fit suits any figure, cartoons too. Geometric triangulates 15 joints from the views, as the paper does",
        Stage.FIT,
        choices={"fit": "Body Fit", "geometric": "Geometric"},
    )
    unit: str = setting(
        "auto",
        "Unit",
        "What one unit of the scan measures. Auto finds it from the person's size",
        Stage.ORIENT,
        choices={"auto": "Auto", "m": "Metres", "cm": "Centimetres", "mm": "Millimetres", "in": "Inches"},
    )
    up: str = setting(
        "auto",
        "Up Axis",
        "The axis of the scan that points at the sky. Auto finds it from the ground and the person",
        Stage.ORIENT,
        choices={"auto": "Auto", "x": "X", "y": "Y", "z": "Z", "-x": "-X", "-y": "-Y", "-z": "-Z"},
    )
    views: int = setting(
        12,
        "Views",
        "How many virtual cameras look at the person. The first four face the sides of the bounding box",
        Stage.SEE,
        limits=(1, 12),
    )
    renderer: str = setting(
        "auto",
        "Renderer",
        "What draws the first four views. Auto renders a single mesh in Blender, and projects clouds and takes",
        Stage.SEE,
        choices={"auto": "Auto", "blender": "Blender", "points": "Point Projection"},
    )
    sphere: float = setting(
        0.03,
        "Sphere Diameter",
        "A ray that misses a sphere of this diameter round its joint is rejected",
        Stage.INTERSECT,
        limits=(0.005, 0.3),
        unit="m",
    )
    refine: bool = setting(True, "Refine", "Move each joint to the middle of its limb's cross-section", Stage.CENTRE)
    slab: float = setting(
        0.03,
        "Slab",
        "Points within this distance of the plane through a joint make up its cross-section",
        Stage.CENTRE,
        limits=(0.005, 0.1),
        unit="m",
    )
    cluster_radius: float = setting(
        0.02,
        "DBSCAN Radius",
        "Points this close belong to one cluster. Lower it to part limbs that nearly touch",
        Stage.CENTRE,
        limits=(0.005, 0.1),
        unit="m",
    )
    cluster_points: int = setting(
        5,
        "DBSCAN Minimum Points",
        "A point needs this many neighbours to grow a cluster. Raise it for noisy scans",
        Stage.CENTRE,
        limits=(1, 50),
    )
    section: str = setting(
        "circle",
        "Section Shape",
        "The shape that is fitted to each cross-section to find its middle",
        Stage.CENTRE,
        choices={"circle": "Circle", "sphere": "Sphere"},
    )
    symmetric: bool = setting(True, "Equal Sides", "Give left and right bones the same length", Stage.FIT)
    fingers: bool = setting(
        True, "Find Fingers", "Look at the hands close up. When off, the fingers stay relaxed", Stage.FIT
    )
    track_fingers: bool = setting(
        False, "Track Fingers", "Follow the fingers through a take, which takes about three times as long", Stage.SKIN
    )
    preset: str = setting(
        "mixamo",
        "Bones",
        "The names, hierarchy and rolls of the character's bones",
        Stage.SKIN,
        choices={"mixamo": "Mixamo", "unreal": "Unreal 4", "unreal5": "Unreal 5", "vrm": "VRM", "blender": "Blender"},
    )
    rest: str = setting(
        "t",
        "Rest Pose",
        "The character's pose without its action. It stands upright on the ground, facing -Y",
        Stage.SKIN,
        choices={"t": "T-Pose", "a": "A-Pose", "scanned": "As Scanned"},
    )
    influences: int = setting(
        4, "Influences", "The most bones that move one vertex. Many engines keep only four", Stage.SKIN, limits=(1, 8)
    )
    mesh_clouds: bool = setting(
        False, "Mesh the Cloud", "Turn a point cloud into a coloured mesh. GLB and FBX always get one", Stage.SKIN
    )
    triangles: int = setting(
        50_000,
        "Triangles",
        "The most triangles in a mesh that is rebuilt, as a cloud always is",
        Stage.SKIN,
        limits=(2000, 500_000),
    )
    decimate: bool = setting(
        False,
        "Limit Triangles",
        "Rebuild a mesh that has more triangles too, with baked colour and normal maps",
        Stage.SKIN,
    )
    twist_bones: bool = setting(
        False, "Twist Bones", "Spread each limb's roll along it, so that it keeps its girth", Stage.SKIN
    )
    whole_skeleton: bool = setting(
        False,
        "Whole Skeleton",
        "Give a bust, or someone who lacks a limb, the absent bones too, for engines that need them. They move no skin",
        Stage.SKIN,
    )
    rigify: bool = setting(False, "Add Rigify Controls", "Bind the skin to a Rigify control rig", Stage.SKIN)
    performance: bool = setting(
        False,
        "Performance",
        "Capture a take's cloth and face as morph targets, and its colour as a video, on one rigged mesh",
        Stage.SKIN,
    )
    surface_tolerance: float = setting(
        0.0015,
        "Surface Tolerance",
        "How far a performance's morph targets may stray from the tracked surface, on average. Less takes more of them",
        Stage.SKIN,
        limits=(0.0001, 0.02),
        unit="m",
    )
    video_size: str = setting(
        "auto",
        "Video Size",
        "Pixels along each side of a performance's video. Auto follows the capture's own detail",
        Stage.SKIN,
        choices={"auto": "Auto", "512": "512", "1024": "1024", "2048": "2048", "4096": "4096"},
    )
    smoothing: float = setting(
        0.14,
        "Smoothing",
        "Wobbles shorter than this many seconds are taken out of a take's motion, without lag",
        Stage.CLEAN,
        limits=(0, 1),
    )
    plant_feet: bool = setting(True, "Foot Lock", "Hold a foot still wherever it all but stands still", Stage.CLEAN)
    in_place: bool = setting(False, "In Place", "Take out a take's travel across the ground", Stage.CLEAN)
    key_tolerance: float = setting(
        0.0,
        "Key Tolerance",
        "Keys are left out of a take's action as long as no joint strays by more than this. Zero keeps them all",
        Stage.CLEAN,
        limits=(0, 0.05),
        unit="m",
    )
    lods: int = setting(
        0, "LODs", "How many coarser copies go with an export, each of half the triangles", Stage.EXPORT, limits=(0, 4)
    )
    unlit: bool = setting(False, "Unlit", "Export the scan's colours as they are, without any lighting", Stage.EXPORT)
    all_takes: bool = setting(
        False, "All Takes", "Put each of the character's takes in a GLB, FBX or VRM, under its name", Stage.EXPORT
    )
    bvh_unit: str = setting(
        "m",
        "BVH Unit",
        "What one unit of a BVH measures. MotionBuilder and most libraries use centimetres",
        Stage.EXPORT,
        choices={"m": "Metres", "cm": "Centimetres"},
    )
    vrm_title: str = setting("", "Title", "The avatar's name, if not the character's", Stage.EXPORT)
    vrm_authors: str = setting("", "Authors", "Who made the avatar, with semicolons between them", Stage.EXPORT)
    vrm_copyright: str = setting("", "Copyright", "Who holds the avatar's copyright", Stage.EXPORT)
    vrm_contact: str = setting("", "Contact", "How to reach the avatar's first author", Stage.EXPORT)
    vrm_other_terms: str = setting("", "Other Terms", "The web address of any further terms", Stage.EXPORT)
    vrm_performers: str = setting(
        "author",
        "Performers",
        "Who may perform as the avatar",
        Stage.EXPORT,
        choices={"author": "Only the Author", "licensed": "Licensed People", "everyone": "Everyone"},
    )
    vrm_commercial_use: str = setting(
        "none",
        "For Profit",
        "Who may make money with the avatar",
        Stage.EXPORT,
        choices={"none": "Nobody", "personal": "Individuals", "companies": "Companies Too"},
    )
    vrm_modification: str = setting(
        "none",
        "Changes",
        "Whether others may change the avatar, and share what they have changed",
        Stage.EXPORT,
        choices={"none": "Prohibited", "private": "Allowed", "shared": "Allowed and Shared"},
    )
    vrm_credit: bool = setting(True, "Require Credit", "Users of the avatar must credit its authors", Stage.EXPORT)
    vrm_redistribution: bool = setting(False, "Allow Redistribution", "Others may pass the avatar on", Stage.EXPORT)
    vrm_violent_use: bool = setting(False, "Allow Violence", "Allow excessively violent use", Stage.EXPORT)
    vrm_sexual_use: bool = setting(False, "Allow Sexual Use", "Allow excessively sexual use", Stage.EXPORT)
    vrm_political_use: bool = setting(False, "Allow Politics", "Allow political or religious use", Stage.EXPORT)
    vrm_antisocial_use: bool = setting(False, "Allow Antisocial Use", "Allow antisocial or hateful use", Stage.EXPORT)

    def __post_init__(self) -> None:
        for name, declared in DECLARATIONS.items():
            value = getattr(self, name)
            if declared.choices and value not in declared.choices:
                raise VolPoseError(f"{declared.label} must be one of {', '.join(declared.choices)}, not {value!r}.")
            # Blender stores settings in single precision, which can round a limit just past itself.
            if declared.limits and not declared.limits[0] <= round(value, 6) <= declared.limits[1]:
                low, high = declared.limits
                span = f"{low:g} and {high:g} {declared.unit}".strip()
                raise VolPoseError(f"{declared.label} must be between {span}, not {value:g}.")

    @property
    def tracks_fingers(self) -> bool:
        return self.method == "fit" and self.fingers and (self.track_fingers or self.performance)

    def first_change(self, other: "Settings") -> Stage | None:
        """The earliest stage that the two settings disagree about."""
        changed = (d.stage for name, d in DECLARATIONS.items() if getattr(self, name) != getattr(other, name))
        return min(changed, default=None)


DECLARATIONS: dict[str, Declaration] = {f.name: f.metadata["declaration"] for f in fields(Settings)}
FOR_CLIPS = Settings(smoothing=0.0)  # a clip has been cleaned already, and smoothing would only soften it
EXPORTING = tuple(name for name, declared in DECLARATIONS.items() if declared.stage == Stage.EXPORT)
