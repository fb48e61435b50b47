"""Metrics on rows that a fit did not see."""
