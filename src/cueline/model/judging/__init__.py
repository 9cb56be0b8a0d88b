"""What a judge is asked, what it answered, and users' labels."""
