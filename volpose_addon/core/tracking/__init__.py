"""One skeleton through the frames of a take."""
