"""Semantic Kernel's agents, services and functions as targets."""
