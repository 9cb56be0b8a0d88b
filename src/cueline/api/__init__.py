"""What the command, the pytest plugin and the Python functions all stand on."""
