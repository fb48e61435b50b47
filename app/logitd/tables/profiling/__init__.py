"""What each column holds, and how it is written."""
