"""Agents that are deployed behind a known protocol."""
