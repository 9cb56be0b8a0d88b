"""Examples: one scenario for each row of a table."""
