"""Plain values and protocols. Everything else imports this package, and it imports nothing else of ours."""
