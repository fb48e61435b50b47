"""How well scores predict labels."""
