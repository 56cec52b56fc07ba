"""The cloth, face and colour of a take, frame by frame, on one skinned mesh."""
