"""Animation clips of any skeleton, and the maps of their bones."""
