"""From a raw motion to one that an artist can use."""
