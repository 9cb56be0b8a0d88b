"""Shows a comparison on the terminal, and as Markdown for a pull request. The two share one wording."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cueline.analysis.compare.comparison import LEVEL, SMALL_DROP, Change, Comparison, Pair, Side, SuiteChange
from cueline.reports.lines import BLANK, Line, Span, line
from cueline.reports.text import counted, one_line

# These keep the Markdown within the 65,536 characters of a GitHub comment.
_MOST_ROWS = 40
_LONGEST_NAME = 120
_STYLES = {"regressed": "bold red", "improved": "bold green"}


class _Section(NamedTuple):
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[Pair, tuple[str, ...]]]
    """The cells hold only our own words. The scenario's name, which is the user's, comes from the pair."""


def comparison_lines(comparison: Comparison) -> Iterator[Line]:
    """The tables, and then the verdict."""
    for section in _sections(comparison):
        cells = [section.headings, *(row for _, row in section.rows)]
        names = ["Scenario", *(_name(pair) for pair, _ in section.rows)]
        styles = ["dim", *(_STYLES.get(row[0], "") for _, row in section.rows)]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        yield line(Span(section.title, "bold"))
        for row, name, style in zip(cells, names, styles, strict=True):
            yield line("  ", Span("  ".join([*map(str.ljust, row, widths), name]), style))
        yield BLANK
    yield line(f"Targets: {' -> '.join(_targets(comparison))}")
    yield from map(line, _facts(comparison))
    yield from (line(Span(warning, "yellow")) for warning in _warnings(comparison))
    yield line(Span(_headline(comparison), _STYLES.get(comparison.verdict or "", "bold")))


def comparison_markdown(comparison: Comparison) -> str:
    """The verdict, and then the tables, short enough for a GitHub comment."""
    lines = [f"### {_headline(comparison)}", ""]
    for warning in _warnings(comparison):
        lines += [f"> **Warning:** {warning}", ""]
    lines.append(f"- Targets: {' -> '.join(map(_code, _targets(comparison)))}")
    lines += [f"- {fact}" for fact in _facts(comparison)]
    for section in _sections(comparison):
        table = [("Scenario", *section.headings), ("---",) * (1 + len(section.headings))]
        table += [(_code(_name(pair)).replace("|", "\\|"), *row) for pair, row in section.rows[:_MOST_ROWS]]
        lines += ["", f"#### {section.title}", "", *(f"| {' | '.join(row)} |" for row in table)]
        if len(section.rows) > _MOST_ROWS:
            lines += ["", f"And {len(section.rows) - _MOST_ROWS:,} more, which `--json` lists."]
    return "\n".join(lines) + "\n"


def _code(text: str) -> str:
    """A code span: unlike backslashes, it also stops GitHub from making mentions and links."""
    text = one_line(text)
    if len(text) > _LONGEST_NAME:
        text = f"{text[: _LONGEST_NAME // 2]}...{text[-_LONGEST_NAME // 2 :]}"
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}"


def _headline(comparison: Comparison) -> str:
    if comparison.suite is None:
        return "Nothing could be compared"
    text = "No evidence of a change in pass rates" if comparison.errors_rose else "No evidence of a change"
    if comparison.verdict != "no evidence":
        count = sum(pair.change.verdict == comparison.verdict for pair in comparison.scenarios if pair.change)
        parts = ["the suite"] * (comparison.suite.verdict == comparison.verdict)
        parts += [counted(count, "scenario")] * bool(count)
        text = f"{str(comparison.verdict).capitalize()}: {' and '.join(parts)}"
    untested = len(comparison.having("untested"))
    caveats = ["errors rose"] * comparison.errors_rose + [f"{untested:,} could not be tested"] * bool(untested)
    joint = "and" if comparison.errors_rose and comparison.verdict == "regressed" else "but"
    return f"{text}, {joint} {' and '.join(caveats)}" if caveats else text


def _targets(comparison: Comparison) -> Iterator[str]:
    for sides in ([pair.old for pair in comparison.scenarios], [pair.new for pair in comparison.scenarios]):
        yield ", ".join(dict.fromkeys(side.target for side in sides if side and side.target)) or "(unnamed)"


def _name(pair: Pair) -> str:
    side = pair.new or pair.old
    return f"{pair.id} ({side.target})" if side and pair.shares_id else pair.id


def _facts(comparison: Comparison) -> Iterator[str]:
    if (suite := comparison.suite) is None:
        return
    low, high = suite.interval
    yield (
        f"Pass rate over {counted(len(comparison.having('compared')), 'scenario')}: "
        f"{suite.old_rate:.1%} -> {suite.new_rate:.1%}, {(suite.new_rate - suite.old_rate) * 100:+z.1f} points "
        f"(95% interval {low * 100:+.1f} to {high * 100:+.1f})"
    )
    yield f"Suite: {suite.verdict} (p: {_p(suite.p)}; significant at {LEVEL} or less).{_advice(suite)}"
    if comparison.errors_rose:
        yield _error_rise(comparison.having("compared"))
    if suite.latency:
        yield f"Seconds a reply: {_from_to(*suite.latency, '.3f')}"
    if suite.tokens:
        yield f"Tokens a reply: {_from_to(*suite.tokens, ',.0f')}"


def _error_rise(compared: Sequence[Pair]) -> str:
    old, new = [pair.old for pair in compared if pair.old], [pair.new for pair in compared if pair.new]
    counts = (f"{sum(each.error for each in sides):,}/{sum(each.played for each in sides):,}" for sides in (old, new))
    scenarios = sum(pair.errors_rose for pair in compared)
    where = counted(scenarios, "scenario") if scenarios else "the suite"
    return f"Runs with an error: {' -> '.join(counts)}, a significant rise in {where}"


def _advice(suite: SuiteChange) -> str:
    if suite.runs_needed is None:
        return ""
    what = "a change of this size" if suite.moved else f"a drop of {SMALL_DROP * 100:g} points"
    return f" To tell {what} takes about {counted(suite.runs_needed, 'run')} of each scenario on each side."


def _warnings(comparison: Comparison) -> Iterator[str]:
    scenarios = comparison.scenarios
    for age, sides in (("old", [pair.old for pair in scenarios]), ("new", [pair.new for pair in scenarios])):
        if count := sum(side.replayed for side in sides if side):
            yield (
                f"The {age} results were replayed from recordings in {counted(count, 'scenario')}. "
                "They show the agent as it was recorded, not as it was when they ran."
            )
        if count := sum(side.stop_early for side in sides if side):
            yield (
                f"The {age} results were set to stop early in {counted(count, 'scenario')}, which biases pass rates "
                "and p-values. Run them again with --no-stop-early."
            )
    if not comparison.inputs_known:
        yield "Some results do not hold their inputs, so an edited scenario may have been compared as unchanged."


def _sections(comparison: Comparison) -> list[_Section]:
    changes = sorted(((pair, pair.change) for pair in comparison.scenarios if pair.change), key=_urgency)
    headings = ("Verdict", "Old", "New", "Corrected p", "Runs to tell", "Seconds", "Tokens")
    apart = comparison.having("untested") + comparison.having("edited", "skipped", "added", "removed")
    undecided = [
        (pair, (_undecided(pair.old), _undecided(pair.new, pair.errors_rose))) for pair in comparison.scenarios
    ]
    sections = [
        _Section("Compared", headings, [(pair, _compared(pair, change)) for pair, change in changes]),
        _Section(
            "Not compared",
            ("Why", "Old", "New"),
            [(pair, (_why(pair), _rate(pair.old), _rate(pair.new))) for pair in apart],
        ),
        _Section("Not counted as failures", ("Old", "New"), [row for row in undecided if any(row[1])]),
    ]
    return [_without_empty_columns(section) for section in sections if section.rows]


def _without_empty_columns(section: _Section) -> _Section:
    used = [any(column) for column in zip(*(row for _, row in section.rows), strict=True)]

    def kept(row: Sequence[str]) -> tuple[str, ...]:
        return tuple(cell for cell, wanted in zip(row, used, strict=True) if wanted)

    return _Section(section.title, kept(section.headings), [(pair, kept(row)) for pair, row in section.rows])


def _urgency(row: tuple[Pair, Change]) -> tuple[int, bool, float]:
    change = row[1]
    rank = ("regressed", "improved", "no evidence").index(change.verdict)
    return rank, not change.moved, change.new_rate - change.old_rate


def _compared(pair: Pair, change: Change) -> tuple[str, ...]:
    old, new = pair.old, pair.new
    assert old is not None and new is not None
    return (
        change.verdict,
        _rate(old),
        _rate(new),
        _p(change.p),
        f"{change.runs_needed:,}" if change.runs_needed else "",
        _from_to(old.latency, new.latency, ".3f"),
        _from_to(old.tokens, new.tokens, ",.0f"),
    )


def _why(pair: Pair) -> str:
    if pair.status == "untested":
        return "could not be tested"
    return f"edited {', '.join(pair.edits)}" if pair.status == "edited" else pair.status


def _rate(side: Side | None) -> str:
    return f"{side.passed}/{side.decided} ({side.passed / side.decided:.0%})" if side and side.decided else "-"


def _undecided(side: Side | None, errors_rose: bool = False) -> str:
    if side is None:
        return ""
    words = {
        counted(side.error, "error") + " (a significant rise)" * errors_rose: side.error,
        f"{side.unsure:,} unsure": side.unsure,
        f"{side.skipped:,} skipped": side.skipped,
        "interrupted": side.interrupted,
        "unreadable file": side.unreadable,
    }
    return ", ".join(word for word, applies in words.items() if applies) or ("" if side.decided else side.outcome.value)


def _p(p: float) -> str:
    return "under 0.0001" if p < 0.0001 else f"{p:.3g}"


def _from_to(old: float | None, new: float | None, form: str) -> str:
    if old is None and new is None:
        return ""
    return " -> ".join("?" if figure is None else format(figure, form) for figure in (old, new))
