"""The Python functions, and the runner that they share with the command and the pytest plugin."""
