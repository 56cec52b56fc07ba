"""Depth cameras' recordings, boards and rigs."""
