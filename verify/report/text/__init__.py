"""Numbers, verdicts and runs as plain text and JSON."""
