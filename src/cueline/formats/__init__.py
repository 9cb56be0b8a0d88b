"""Reads scenario files. Nothing here runs what a file says."""
