"""Checks on JSON: patterns, schemas, types and numbers."""
