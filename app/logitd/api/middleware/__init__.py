"""What every request passes through: access, errors, logs and metrics."""
