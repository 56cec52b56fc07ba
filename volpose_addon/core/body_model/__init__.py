"""The skinned human template, its pose and joint limits, and the one pose solver."""
