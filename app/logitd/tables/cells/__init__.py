"""What a cell means, alone and a column at a time."""
