"""Footage from one ordinary camera, and the files that go with it."""
