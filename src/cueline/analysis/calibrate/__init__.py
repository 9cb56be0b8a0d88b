"""Measures a judge against labelled cases."""
