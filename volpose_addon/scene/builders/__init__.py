"""From a result to a character, its controls and its takes."""
