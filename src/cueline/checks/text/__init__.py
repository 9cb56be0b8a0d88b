"""Checks on a text, and the two readings in which they search it."""
