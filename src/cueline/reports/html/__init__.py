"""The HTML report: one file that opens from disk and makes no request."""

from cueline.reports.html.report import render

__all__ = ["render"]
