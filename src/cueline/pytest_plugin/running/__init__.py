"""Plays the items, several at a time."""
