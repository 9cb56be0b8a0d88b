"""Shows results, on the terminal and in files."""
