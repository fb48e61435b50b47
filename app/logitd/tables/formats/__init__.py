"""File formats. Each has a `read(file) -> Contents`."""
