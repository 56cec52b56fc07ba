"""Where a take's frames come from, and what is kept of its tracking."""
