"""Checks on the tools that the agent called."""
