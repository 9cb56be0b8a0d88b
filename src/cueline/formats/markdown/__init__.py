"""The Markdown format: `lines` finds headings, `statements` reads them, and `steps` gives them their meaning."""
