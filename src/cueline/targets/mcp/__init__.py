"""MCP servers, as tools for a model or as targets."""
