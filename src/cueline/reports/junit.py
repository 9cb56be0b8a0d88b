"""JUnit XML, as the schema junit-10.xsd of Jenkins has it: a suite for each file, a case for each scenario."""

from collections import Counter
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cueline.model.results import Report, ScenarioResult
from cueline.model.verdict import Outcome
from cueline.reports.findings import findings, rate_text
from cueline.reports.terminal.failures import explain
from cueline.reports.terminal.summary import replay_notice
from cueline.reports.text import visible
from cueline.support.secrets import clipped

# JUnit has no word for unsure. As `skipped` it would leave a build green.
_ELEMENTS = {Outcome.FAILED: "failure", Outcome.ERROR: "error", Outcome.UNSURE: "error", Outcome.SKIPPED: "skipped"}


def render(report: Report) -> str:
    """The report as JUnit XML."""
    root = Element("testsuites", name="cueline", time=f"{report.duration:.3f}")
    root.attrib |= _counts(report.scenarios)
    del root.attrib["skipped"]  # The schema allows it only on a suite.
    files: dict[str, list[ScenarioResult]] = {}
    for result in report.scenarios:
        files.setdefault(result.file, []).append(result)
    uses = Counter(result.id for result in report.scenarios)
    for file, results in files.items():
        time = f"{sum(result.duration for result in results):.3f}"
        suite = SubElement(root, "testsuite", {"name": _legal(file), "file": _legal(file), "time": time})
        suite.attrib |= _counts(results)
        suite.extend(_case(result, shares_id=uses[result.id] > 1) for result in results)
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _counts(results: Sequence[ScenarioResult]) -> dict[str, str]:
    kinds = Counter(_ELEMENTS.get(result.outcome) for result in results)
    counts = {"tests": len(results), "failures": kinds["failure"], "errors": kinds["error"]}
    return {name: str(count) for name, count in (counts | {"skipped": kinds["skipped"]}).items()}


def _case(result: ScenarioResult, *, shares_id: bool) -> Element:
    # Servers know a case by its class and name, and two scenarios may share a name but not an id.
    name = result.id.removeprefix(f"{result.file}::") or result.name
    name += f" ({result.target})" if shares_id else ""
    case = Element("testcase", classname=_legal(result.file), name=_legal(name), time=f"{result.duration:.3f}")
    if result.outcome is Outcome.SKIPPED:
        SubElement(case, "skipped", message=_legal(result.reason))
    elif result.outcome is not Outcome.PASSED:
        message = _legal(clipped(findings(result)[0].message, 500))
        problem = SubElement(case, _ELEMENTS[result.outcome], type=result.outcome.value, message=message)
        problem.text = _legal(explain(result))
    notes = [rate_text(result.repeats)] if result.repeats else []
    notes += [_legal(f"{each.file}:{each.line}: warning: {each.message}") for each in result.warnings]
    if notes := notes + [replay_notice(1)] * result.replayed:
        SubElement(case, "system-out").text = "\n".join(notes)
    return case


def _legal(text: str) -> str:
    """XML 1.0 cannot hold these characters even as references, so they are spelled out."""
    return visible(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
