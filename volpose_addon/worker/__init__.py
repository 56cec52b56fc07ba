"""Second processes, and what is said to them. They keep Blender responsive, and take the crashes."""
