"""Calls users' code and the outside: threads, limits, timeouts, signals and exceptions."""
