"""Rebuilding what the scanner never saw. Lengths are in metres on an adult."""
