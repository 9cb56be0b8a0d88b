"""The Activity protocol, as Microsoft 365 and Bot Framework agents speak it."""
