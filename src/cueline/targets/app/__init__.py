"""Starts and stops the program behind a target."""
