"""Props that were followed through a take, and so are known even where the bind frame has them in the air."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from ..geometry.spheres import Sphere
from ..model.arrays import Floats
from ..model.skeleton import Joints
from ..model.surface import Surface
from .balls import ball_points
from .props import Prop, find_objects
from .proxy_body import ProxyBody, body_size

NEAR = 0.012  # metres from a known prop's points
WHOLE = 0.8  # and the share of the known one that it must then hold
SAME = 0.5  # the share of a found prop that lies on a known one, if the two are one


@dataclass(frozen=True)
class KnownProp:
    """In the bind frame."""

    side: str  # of the hand that holds it at some time
    points: Floats  # (n, 3); none if that frame does not show it
    centre: Floats  # (3,)
    radius: float  # of a ball, or else zero
    to_hand: Floats  # (4, 4): from where it is to where that hand holds it


def find_with_known(surface: Surface, joints: Joints, proxy: ProxyBody, known: Sequence[KnownProp]) -> list[Prop]:
    found = find_objects(surface, joints, proxy)
    for prop in (prop for prop in known if len(prop.points)):
        gaps = KDTree(prop.points).query(surface.points, distance_upper_bound=NEAR * body_size(joints))[0]
        own, sphere = np.isfinite(gaps), Sphere(prop.centre, prop.radius) if prop.radius else None
        twin = next((each for each in found if own[each.points].mean() > SAME), None)
        found = [each for each in found if each is not twin]
        if twin and twin.side and (twin.sphere or not sphere) and twin.points[own].mean() > WHOLE:
            found.insert(0, replace(twin, side=prop.side))
        elif sphere and own.any():
            own, is_whole = ball_points(surface, sphere)
            found.insert(0, Prop(own, prop.side, is_whole, sphere))
        elif own.any():
            is_whole = surface.faces is not None and bool((own[surface.faces].sum(axis=1) % 3 == 0).all())
            found.insert(0, Prop(own, prop.side, is_whole))
    return found
