"""The model cache and reference resolution."""
