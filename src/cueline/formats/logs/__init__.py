"""Reads conversations that already took place, and Google ADK's eval sets."""
