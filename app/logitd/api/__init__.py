"""The HTTP routes and the web console."""
