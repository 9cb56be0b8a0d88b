"""What the terminal shows once a judge has been measured."""

from collections.abc import Iterator, Mapping

from cueline.analysis.calibrate.calibration import Advice, Calibration, Figures, JudgedCase, Share
from cueline.model.verdict import Outcome
from cueline.reports.lines import BLANK, OUTCOME_STYLES, Line, Span, line
from cueline.reports.text import counted, one_line

_MISSES_SHOWN = 10
_ERRORS_SHOWN = 5
_LONGEST = 300
_HEADINGS = ("", "Best guess right", "False passes", "False fails", "Unsure")


def calibration_lines(calibration: Calibration) -> Iterator[Line]:
    """The judge's accuracy, its worst misses, a suggested band and any errors."""
    true = sum(case.label for case in calibration.cases)
    total = len(calibration.cases)
    yield line(f"Judge {calibration.judge} on {counted(total, 'case')}: {true:,} true, {total - true:,} false")
    yield BLANK
    categories = {f"  {name or '(none)'}": each for name, each in calibration.categories.items()}
    yield from _table({"Overall": calibration.overall, **categories})
    yield line("False passes are a share of the false cases, false fails of the true ones. Brackets: 95% interval.")
    yield from _misses(calibration)
    if calibration.advice:
        yield BLANK
        yield from _advice(calibration.advice, calibration.overall)
    yield from _errors(calibration)


def _table(rows: Mapping[str, Figures]) -> Iterator[Line]:
    table: list[tuple[str, ...]] = [_HEADINGS]
    for name, each in rows.items():
        table.append((one_line(name), *map(_share, (each.accuracy, each.false_passes, each.false_fails, each.unsure))))
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for row in table:
        text = "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True))
        yield line(Span(text, "bold" if row is _HEADINGS else ""))


def _share(share: Share) -> str:
    if not share.total:
        return "no cases"
    low, high = share.interval
    return f"{share.count / share.total:6.1%} [{low * 100:.1f}-{high * 100:.1f}] {share.count}/{share.total}"


def _misses(calibration: Calibration) -> Iterator[Line]:
    if not (misses := calibration.misses):
        return
    yield BLANK
    yield line(Span(f"Worst misses ({min(len(misses), _MISSES_SHOWN)} of {len(misses):,})", "bold"))
    for case in misses[:_MISSES_SHOWN]:
        label = Span("FALSE PASS", "bold red") if case.false_pass else Span("FALSE FAIL", "bold yellow")
        score = "" if case.score is None else f" (score {case.score:.3f})"
        yield line(label, f" {calibration.file}:{case.line}: {case.id}{score}")
        for name, text in (("criterion:", case.criterion), ("reply:", case.reply), ("reason:", case.reason)):
            yield line(f"  {name:<11}{text if len(text) <= _LONGEST else text[:_LONGEST] + '...'}")


def _advice(advice: Advice, now: Figures) -> Iterator[Line]:
    rate = f"{advice.false_pass_rate * 100:g}%"
    answered, false_cases = now.unsure.total, now.false_passes.total
    if not answered or not false_cases:
        yield line("No band can be suggested: no false case got a verdict.")
    elif not advice.scored:
        yield line("This judge gave no scores, so no band can change its verdicts.")
    elif (band := advice.band) is None:
        yield line(f"No band holds false passes to {rate}: too many have a score of 1, or no score.")
    else:
        yield line(f"To hold false passes on these cases to {rate}, put this in the config:")
        yield line(Span(f"  unsure_band = [{band.low}, {band.high}]", "bold"))
        yield from _table({"Now": now, "With it": band.figures})
        yield line("The band was fitted to these cases, so confirm it on others.")
    if 0 < advice.scored < answered:
        yield line(f"A band does not move the {counted(answered - advice.scored, 'verdict')} with no score.")
    if false_cases < advice.false_cases_needed:
        yield line(
            f"There are too few false cases to show a rate of {rate}: {false_cases:,} got a verdict, and it takes "
            f"{advice.false_cases_needed:,} even if none passes."
        )


def _errors(calibration: Calibration) -> Iterator[Line]:
    groups: dict[str, list[JudgedCase]] = {}
    for case in calibration.cases:
        if case.outcome is Outcome.ERROR:
            groups.setdefault(case.reason, []).append(case)
    if not groups:
        return
    yield BLANK
    label = Span(counted(calibration.overall.errors, "error"), OUTCOME_STYLES[Outcome.ERROR])
    yield line(label, ", counted as wrong guesses and left out of the other shares")
    for reason, (first, *others) in list(groups.items())[:_ERRORS_SHOWN]:
        more = f" and {len(others):,} more" if others else ""
        yield line(f"  {calibration.file}:{first.line}{more}: {reason}")
    if len(groups) > _ERRORS_SHOWN:
        yield line(f"  --json lists {counted(len(groups) - _ERRORS_SHOWN, 'other reason')}.")
