"""Parameters, answers and problems, as pydantic models."""
