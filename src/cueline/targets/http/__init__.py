"""The HTTP client that all targets share, and the target for any chat endpoint."""
