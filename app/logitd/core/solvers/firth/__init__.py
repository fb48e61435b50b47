"""Firth's penalized likelihood: its maximum and its profile intervals."""
