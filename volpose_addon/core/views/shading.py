"""How a scan is lit for the network. Blender's renders and the point projection share this.

A pixel's sRGB value is its surface's sRGB colour times
`ambient + (1 - ambient) * max(0, normal . LIGHT)`, with the normal turned to face the camera.
"""

BACKGROUND = (128, 128, 128)
CLAY = (224, 172, 140)  # a skin tint for scans with no colour
LIGHT = (0.0, 0.45, 0.893)  # a unit vector in the camera's axes: right, up, back
AMBIENT_COLOURED = 0.6
AMBIENT_CLAY = 0.15
