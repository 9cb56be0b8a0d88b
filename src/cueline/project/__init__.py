"""A project: its config, its scenario files, and the targets and judges that it names."""
