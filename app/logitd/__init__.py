"""Logistic regression as a web service."""
