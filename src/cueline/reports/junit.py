"""JUnit XML, as the schema junit-10.xsd of Jenkins has it: a suite for each file, a case for each scenario."""

from collections import Counter
from collections.abc import Sequence
from pathlib import PurePosixPath
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from cueline.model.results import Report, ScenarioResult, pass_k
from cueline.model.verdict import Outcome
from cueline.reports.findings import findings, rate_text
from cueline.reports.pass_k import pass_k_text
from cueline.reports.terminal.failures import explain
from cueline.reports.terminal.summary import replay_notice
from cueline.reports.text import visible
from cueline.support.secrets import clipped

# JUnit has no word for unsure. As `skipped` it would leave a build green.
_ELEMENTS = {Outcome.FAILED: "failure", Outcome.ERROR: "error", Outcome.UNSURE: "error", Outcome.SKIPPED: "skipped"}


def render(report: Report, style: str = "jenkins") -> str:
    """The report as JUnit XML, in one of `JUNIT_STYLES`."""
    root = Element("testsuites", name="cueline", time=f"{report.duration:.3f}")
    root.attrib |= _counts(report.scenarios)
    del root.attrib["skipped"]  # The schema allows it only on a suite.
    files: dict[str, list[ScenarioResult]] = {}
    for result in report.scenarios:
        files.setdefault(result.file, []).append(result)
    uses = Counter(result.id for result in report.scenarios)
    classes = {file: _dotted(file) if style == "jenkins" else file for file in files}
    # Servers know a case by its class and name, and two scenarios may share a name but not an id.
    names = {id(result): _name(result, shares_id=uses[result.id] > 1) for result in report.scenarios}
    cases = Counter((classes[result.file], names[id(result)]) for result in report.scenarios)
    for file, results in files.items():
        time = f"{sum(result.duration for result in results):.3f}"
        suite = SubElement(root, "testsuite", {"name": _legal(file), "file": _legal(file), "time": time})
        suite.attrib |= _counts(results)
        for result in results:
            name = names[id(result)]
            # `refund.cue.md` and `refund.cue.yaml` have one class.
            name += f" ({file})" if style == "jenkins" and cases[classes[file], name] > 1 else ""
            identity = {"classname": classes[file], "name": name} | ({"file": file} if style == "gitlab" else {})
            suite.append(_case(result, identity))
    indent(root)
    return f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, encoding="unicode")}\n'


def _counts(results: Sequence[ScenarioResult]) -> dict[str, str]:
    kinds = Counter(_ELEMENTS.get(result.outcome) for result in results)
    counts = {"tests": len(results), "failures": kinds["failure"], "errors": kinds["error"]}
    return {name: str(count) for name, count in (counts | {"skipped": kinds["skipped"]}).items()}


def _dotted(file: str) -> str:
    """Jenkins takes what follows the last dot for the class, and the rest for its package."""
    path = PurePosixPath(file)
    folders = [each for each in path.parent.parts if each not in ("/", "..")]
    return ".".join(each.replace(".", "_") for each in (*folders, path.stem.removesuffix(".cue")))


def _name(result: ScenarioResult, *, shares_id: bool) -> str:
    name = result.id.removeprefix(f"{result.file}::") or result.name
    return f"{name} ({result.target})" if shares_id else name


def _case(result: ScenarioResult, identity: dict[str, str]) -> Element:
    case = Element("testcase", {key: _legal(text) for key, text in identity.items()}, time=f"{result.duration:.3f}")
    if result.outcome is Outcome.SKIPPED:
        SubElement(case, "skipped", message=_legal(result.reason))
    elif result.outcome is not Outcome.PASSED:
        message = _legal(clipped(findings(result)[0].message, 500))
        problem = SubElement(case, _ELEMENTS[result.outcome], type=result.outcome.value, message=message)
        problem.text = _legal(explain(result))
    notes = [rate_text(result.repeats)] if result.repeats else []
    notes += [pass_k_text(chances)] if (chances := pass_k([result])) else []
    notes += [_legal(f"{each.file}:{each.line}: warning: {each.message}") for each in result.warnings]
    if notes := notes + [replay_notice(1)] * result.replayed:
        SubElement(case, "system-out").text = "\n".join(notes)
    return case


def _legal(text: str) -> str:
    """XML 1.0 cannot hold these characters even as references, so they are spelled out."""
    return visible(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")
