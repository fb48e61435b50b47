"""Which rows of a file are the body of its table."""
