"""Where the cameras stand, from their observations of a board."""
