"""Claims jobs, runs them in child processes and records the results."""
