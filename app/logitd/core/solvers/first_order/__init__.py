"""Solvers that use gradients alone: one loop, and one small update rule each."""
