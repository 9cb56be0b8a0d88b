"""The page of `cueline compare`: the verdict, and the old and the new conversation of each scenario that changed."""

from fractions import Fraction
from itertools import takewhile

from cueline.analysis.compare.comparison import Comparison, Pair, Side
from cueline.analysis.compare.pairs import pairs
from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.html.overview import origin_facts
from cueline.reports.html.rows import Column, Row, flakiness, list_page
from cueline.reports.lines import BLANK, plain_text
from cueline.reports.terminal.comparison import comparison_lines
from cueline.reports.text import counted

_OPEN_AT_FIRST = 3
_GROUPS = {
    "regressed": Outcome.FAILED,
    "errors rose": Outcome.ERROR,
    "could not be tested": Outcome.ERROR,
    "no evidence": Outcome.UNSURE,
    "improved": Outcome.PASSED,
    "edited": Outcome.SKIPPED,
    "skipped": Outcome.SKIPPED,
    "added": Outcome.SKIPPED,
    "removed": Outcome.SKIPPED,
}
"""In the order of the rows, each with the outcome whose colour and sign it has."""
_EXIT_TONES = {1: Outcome.FAILED, 2: Outcome.SKIPPED, 3: Outcome.ERROR}


def render(comparison: Comparison, old: Report, new: Report) -> str:
    """The whole page. `comparison` must be that of the two reports."""
    paired = zip(comparison.scenarios, pairs(old.scenarios, new.scenarios), strict=True)
    rows = [_row(pair, *results) for pair, results in paired if _changed(pair)]
    rows.sort(key=lambda row: list(_GROUPS).index(row.groups[0]))
    # The terminal's text ends with the facts, the warnings and the verdict, and the page uses the same words.
    verdict, *closing = takewhile(lambda each: each != BLANK, reversed(list(comparison_lines(comparison))))
    lines = [(plain_text([each]).strip(), any(span.style for span in each)) for each in reversed(closing)]
    unchanged = len(comparison.scenarios) - len(rows)
    return list_page(
        "comparison.html.jinja",
        rows,
        [Column("Old", old.label or ""), Column("New", new.label or "")],
        opened=_OPEN_AT_FIRST,
        groups={group: tone for group, tone in _GROUPS.items() if any(group in row.groups for row in rows)},
        outcome=_EXIT_TONES.get(comparison.exit_code, Outcome.PASSED).value,
        headline=plain_text([verdict]).strip(),
        facts=[text for text, is_warning in lines if not is_warning],
        notices=[text for text, is_warning in lines if is_warning],
        origins={"Old": origin_facts(old), "New": origin_facts(new)},
        changed=f"{len(rows):,} of {counted(len(comparison.scenarios), 'scenario')} changed",
        unchanged=unchanged,
    )


def _changed(pair: Pair) -> bool:
    """Other words alone are no change, since a model seldom gives the same reply twice."""
    if pair.status not in ("compared", "skipped") or pair.old is None or pair.new is None:
        return True
    return pair.old.outcome is not pair.new.outcome or _shares(pair.old) != _shares(pair.new)


def _shares(side: Side) -> list[Fraction]:
    return [Fraction(count, side.played or 1) for count in (side.passed, side.failed, side.error, side.unsure)]


def _row(pair: Pair, old: ScenarioResult | None, new: ScenarioResult | None) -> Row:
    group = _group(pair)
    side = pair.new or pair.old
    targets = [side.target] if side and pair.shares_id else []
    return Row(
        key=" ".join([pair.id, *(f"({target})" for target in targets)]),
        results=[old, new],
        tone=_GROUPS[group],
        groups=[group],
        traits=flakiness([old, new]),
        labels=targets,
        gist=_gist(pair, group),
        first_shown=[_telling(pair.old, pair.new), _telling(pair.new, pair.old)],
    )


def _group(pair: Pair) -> str:
    if pair.change is None:
        return "could not be tested" if pair.status == "untested" else pair.status
    return "errors rose" if pair.errors_rose and pair.change.verdict != "regressed" else pair.change.verdict


def _gist(pair: Pair, group: str) -> str:
    if pair.status == "edited":
        return f"Edited {', '.join(pair.edits)}, so not compared"
    if (change := pair.change) is None:
        return group.capitalize()
    facts = [f"{group.capitalize()}: pass rate {change.old_rate:.0%} to {change.new_rate:.0%}"]
    if change.moved:
        facts.append(f"corrected p = {change.p:.3g}")
    if pair.old and pair.new and (pair.old.error or pair.new.error):
        facts.append(f"errors {pair.old.error:,} to {pair.new.error:,}")
    if change.runs_needed:
        facts.append(f"about {counted(change.runs_needed, 'run')} to tell")
    return ", ".join(facts)


def _telling(side: Side | None, other: Side | None) -> Outcome:
    """The outcome that this side has most in excess of the other, so that the two runs shown explain the change."""
    if side is None:
        return Outcome.SKIPPED
    if other is None or _shares(side) == _shares(other):
        return side.outcome
    excess = [ours - theirs for ours, theirs in zip(_shares(side), _shares(other), strict=True)]
    return (Outcome.PASSED, Outcome.FAILED, Outcome.ERROR, Outcome.UNSURE)[excess.index(max(excess))]
