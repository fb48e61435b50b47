"""Delimited text: its encoding, its delimiter, its quotes and its rows."""
