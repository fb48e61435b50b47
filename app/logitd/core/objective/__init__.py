"""The function that every solver minimizes, and its derivatives."""
