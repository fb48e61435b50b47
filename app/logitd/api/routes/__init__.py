"""One file of routes for each resource. Docstrings here are the text of the OpenAPI document."""
