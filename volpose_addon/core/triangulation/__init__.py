"""The virtual-projection method: joints from the rays of 2D poses, refined on cross-sections."""
