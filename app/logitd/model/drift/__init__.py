"""Drift: histograms of the rows that a model scores, against those of its training rows."""
