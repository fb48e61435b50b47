"""Where datasets' files are kept: a folder or S3."""
