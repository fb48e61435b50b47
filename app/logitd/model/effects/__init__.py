"""A model's log-odds as a curve for each feature and a surface for each interaction."""
