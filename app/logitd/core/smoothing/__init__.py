"""Penalties that are learned from the rows: the strength of each, and which pairs deserve one."""
