"""Library clips, and copies of them in other conventions, on scans of different builds."""
