"""Conversations written in Python. They become ordinary scenarios."""
