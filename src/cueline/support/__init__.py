"""What any program might need: files, threads, limits, loose JSON and the masking of secrets."""
