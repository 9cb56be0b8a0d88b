"""What supplies the inputs of a conversation."""
