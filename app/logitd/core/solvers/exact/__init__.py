"""The solvers that end at the optimum: one loop, and several ways to choose its steps."""
