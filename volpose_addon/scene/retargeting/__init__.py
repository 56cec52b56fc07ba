"""Clips out of Blender's armatures, and motions onto them."""
