"""The values and protocols that every other package shares: scenario, message, reply, verdict and result."""
