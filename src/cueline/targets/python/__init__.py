"""A Python function as a target or as a tool."""
