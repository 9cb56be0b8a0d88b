"""Checks on activities, with the patterns and selectors of Microsoft's test format."""
