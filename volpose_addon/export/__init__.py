"""One result to every output format."""
