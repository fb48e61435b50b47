"""The design matrix, and its rows in blocks."""
