"""A table on disk, as Arrow parts."""
