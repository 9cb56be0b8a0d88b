"""Mutation testing for conversations: mutations replies that pass, and sees which checks notice."""
