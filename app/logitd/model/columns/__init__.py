"""Reading a model's columns from cells, and summarizing them for training."""
