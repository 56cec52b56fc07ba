"""Run by a Python that has Pixar's usd-core. It prints a stage's validation errors, and its skin on the last frame."""

import json
import sys

from pxr import Usd, UsdGeom, UsdSkel, UsdValidation

stage = Usd.Stage.Open(sys.argv[1])
validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
faults = [fault.GetErrorAsString() for fault in UsdValidation.ValidationContext(validators).Validate(stage)]
UsdSkel.BakeSkinning(stage.Traverse())
(mesh,) = (UsdGeom.Mesh(prim) for prim in stage.Traverse() if prim.IsA(UsdGeom.Mesh))
last = stage.GetEndTimeCode()
to_world = mesh.ComputeLocalToWorldTransform(last)
points = [list(to_world.Transform(point)) for point in mesh.GetPointsAttr().Get(last)]
print(json.dumps({"faults": faults, "points": points, "metres": UsdGeom.GetStageMetersPerUnit(stage)}))
