"""The numerical core, in NumPy."""
