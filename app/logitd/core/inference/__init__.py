"""What an unpenalized fit can tell: covariances, collinearity and separation."""
