"""The solvers: each takes an objective to its minimum."""
