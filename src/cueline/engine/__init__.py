"""Plays scenarios: one run in `play`, many in `schedule`."""
