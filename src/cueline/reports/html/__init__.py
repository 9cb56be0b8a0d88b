"""The HTML report: one file that opens from disk and makes no request."""

from cueline.reports.html.page import render

__all__ = ["render"]
