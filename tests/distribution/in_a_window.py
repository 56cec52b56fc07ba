"""Run by a real Blender with a window: an artist's first session. It writes window.json, with what it did."""

import json
import sys
import time
import traceback
from pathlib import Path

import addon_utils
import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Vector

PACKAGE = "bl_ext.user_default.volpose"
HOME = Path.home()
PATIENCE = 120  # seconds for one step


def solver():
    return sys.modules[f"{PACKAGE}.operators.scan.solver"].solver


def characters():
    return sys.modules[f"{PACKAGE}.scene.characters"]


def viewport():
    (window,) = bpy.context.window_manager.windows
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    return {"window": window, "area": area, "region": next(r for r in area.regions if r.type == "WINDOW")}


def click(operator, **properties):
    """As a button does: invoked, and with an undo step."""
    with bpy.context.temp_override(**viewport()):
        return operator("INVOKE_DEFAULT", True, **properties)


def press(key, **modifiers):
    window, area = viewport()["window"], viewport()["area"]
    place = {"x": area.x + area.width // 4, "y": area.y + area.height // 4}
    window.event_simulate("MOUSEMOVE", "NOTHING", **place)
    for value in ("PRESS", "RELEASE"):
        window.event_simulate(key, value, **place, **modifiers)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, solver().failure
        yield


def objects():
    return sorted(bpy.data.objects.keys())


def the_rig():
    return next(made for made in bpy.data.objects if made.volpose.format_version)


def heads():
    return [tuple(bone.head_local) for bone in the_rig().data.bones]


def is_idle():
    return solver().job is None and not viewport()["window"].modal_operators


def session():
    """Yields the name of each step that it has done, and None to let Blender run."""
    bpy.data.batch_remove(bpy.data.objects)
    viewport()["area"].spaces.active.show_region_ui = True
    yield from [None] * 5
    next(r for r in viewport()["area"].regions if r.type == "UI").active_panel_category = "VolPose"
    drawn = []
    bpy.types.VOLPOSE_PT_main.append(lambda _panel, _context: drawn.append(True))
    assert click(bpy.ops.volpose.import_scan, filepath=str(HOME / "mesh é.ply")) == {"FINISHED"}
    imported = objects()
    assert imported == ["mesh é"]
    yield from until(lambda: drawn)
    yield "import"

    assert click(bpy.ops.volpose.place_markers) == {"RUNNING_MODAL"}
    region, scan = viewport()["region"], bpy.data.objects["mesh é"]
    belly = location_3d_to_region_2d(region, region.data, scan.matrix_world @ Vector((0, 0, 1.1)))
    for _ in range(8):
        for kind, value in ("MOUSEMOVE", "NOTHING"), ("LEFTMOUSE", "PRESS"), ("LEFTMOUSE", "RELEASE"):
            viewport()["window"].event_simulate(kind, value, x=region.x + int(belly.x), y=region.y + int(belly.y))
        yield
    yield from until(is_idle)
    assert len(scan.children) == 8 and (bpy.data.objects["Groin"].location - Vector((0, 0, 1.1))).length < 0.06
    press("Z", ctrl=True)
    yield from until(lambda: objects() == imported)
    yield "mark"

    assert click(bpy.ops.volpose.rig) == {"RUNNING_MODAL"}
    worker = solver().worker.process
    press("ESC")
    yield from until(is_idle)
    assert objects() == imported and worker.poll() is not None
    yield "cancel"

    click(bpy.ops.volpose.rig)
    yield from until(is_idle)
    rigged, placed = objects(), heads()
    assert any("mixamorig:Hips" in made.vertex_groups for made in bpy.data.objects), solver().failure
    yield "rig"

    press("Z", ctrl=True)
    yield from until(lambda: objects() == imported)
    press("Z", ctrl=True, shift=True)
    yield from until(lambda: objects() == rigged)
    assert heads() == placed
    yield "undo"

    the_rig().volpose.settings.slab = 0.06
    yield from until(lambda: heads() != placed and is_idle())
    assert solver().explanation.estimate.settings.slab == 0.06
    assert not characters().has_new_joints(characters().character_of(the_rig()))
    tuned = heads()
    yield "tune"

    def actions():
        return set(bpy.data.actions.keys())

    bpy.ops.volpose.export(filepath=str(HOME / "pose.bvh"))
    before = actions()
    click(bpy.ops.ed.undo_push)
    click(bpy.ops.wm.drop_import_file, directory=str(HOME), files=[{"name": "pose.bvh"}])
    yield from until(lambda: actions() - before == {"pose"})
    press("Z", ctrl=True)
    yield from until(lambda: actions() == before)
    yield "drop a clip"

    with bpy.context.temp_override(**viewport()):
        bpy.ops.wm.save_as_mainfile(filepath=str(HOME / "work.blend"))
    yield "save"

    bpy.ops.wm.open_mainfile(filepath=str(HOME / "work.blend"))
    yield
    assert (objects(), heads()) == (rigged, tuned)
    yield "reopen"

    worker = solver().warm_up().process
    addon_utils.disable(PACKAGE, default_set=True)
    yield
    assert not hasattr(bpy.types, "VOLPOSE_PT_main") and worker.poll() is not None and objects() == rigged
    yield "disable"

    addon_utils.enable(PACKAGE, default_set=True)
    yield
    assert round(the_rig().volpose.settings.slab, 6) == 0.06
    assert click(bpy.ops.volpose.flip_front) == {"RUNNING_MODAL"}
    yield from until(is_idle)
    assert heads() != tuned, solver().failure
    yield "enable"


def advance():
    try:
        if step := next(steps):
            done.append(step)
        return 0.05
    except StopIteration:
        pass
    except Exception:
        traceback.print_exc()
    (HOME / "window.json").write_text(json.dumps(done))
    with bpy.context.temp_override(**viewport()):
        bpy.ops.wm.quit_blender()
    return None


steps, done = session(), []
bpy.context.preferences.system.viewport_aa = "OFF"  # the processor does the drawing
bpy.context.preferences.view.show_splash = False
bpy.context.preferences.view.use_save_prompt = False
bpy.app.timers.register(advance, first_interval=0.5, persistent=True)
