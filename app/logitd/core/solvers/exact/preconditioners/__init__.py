"""Cheap stand-ins for the inverse Hessian, for solvers that cannot afford the real one."""
