"""What is reported of a model, besides its description."""
