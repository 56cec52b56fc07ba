"""The types that every stage shares: surface, skeleton, motion, settings and errors."""
