"""Skin weights and rest poses."""
