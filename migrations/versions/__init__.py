"""One module for each change to the schema. Each names the one before it."""
