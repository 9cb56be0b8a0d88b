"""The YAML and JSON format: a list of steps under `test`."""
