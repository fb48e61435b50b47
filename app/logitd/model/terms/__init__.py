"""Terms: what a model's coefficients multiply. Each is a product of factors of the variables."""
