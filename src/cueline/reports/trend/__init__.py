"""Reads the reports of a trend, and words what was found for the terminal and the HTML page."""
