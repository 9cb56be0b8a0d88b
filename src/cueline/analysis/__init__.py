"""Findings about scenarios, results and judges, as plain values. Nothing here prints."""
