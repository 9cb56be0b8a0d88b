"""The HTML page of a trend. Its template and its style are in `reports/html`, with those of the other pages."""

from cueline.analysis.trend.values import Trend
from cueline.reports.html.page import page
from cueline.reports.text import counted, one_line
from cueline.reports.trend import plots, wording


def render(trend: Trend) -> str:
    """The whole page."""
    drops = [each.drop for each in trend.having("worse")] + [each.drop for each in trend.suites]
    return page(
        "trend.html.jinja",
        styles=["trend.css"],
        trend=trend,
        tone=_tone(trend),
        drops=sorted({drop.since for drop in drops if drop}),
        plots=plots,
        wording=wording,
        counted=counted,
        shown=one_line,
    )


def _tone(trend: Trend) -> str:
    if trend.exit_code:
        return "failed" if trend.exit_code == 1 else "error"
    return "passed" if trend.verdict and not trend.having("suspected") else "unsure"
