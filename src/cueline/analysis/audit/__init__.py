"""Mutation testing for conversations: damages replies that pass, and sees which checks notice."""
