"""What a model's report says of its fit."""
