"""The example that `cueline demo` runs: a shop's agent, a faulty version of it, and their scenarios."""
