"""Connections, the schema, and word of changes."""
