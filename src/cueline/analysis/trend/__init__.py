"""Follows pass rates through many reports."""
