"""Fitting the encoder, from summaries that are made part by part and then merged.

Rows count by their weights, so a whole-number weight is the same as repeating the row, and a row of
weight zero is the same as none.
"""
