"""How a run reaches its agent: live, with what surrounds it, or from a log."""
