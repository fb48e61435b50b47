"""Fitting a selection of rows."""
