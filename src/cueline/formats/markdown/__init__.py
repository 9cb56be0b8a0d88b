"""The Markdown format: `lines` finds headings, `statements` groups them, and `steps` turns them into steps."""
