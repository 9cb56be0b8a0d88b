"""Reads a whole Markdown file: its front matter, then each scenario."""

import re
from typing import TYPE_CHECKING

from cueline.active_project import has_end_checks
from cueline.checks.placeholders import fill_text
from cueline.formats.markdown.lines import Line, scan, text_of
from cueline.formats.markdown.statements import Draft, read_drafts
from cueline.formats.markdown.steps import is_invocation, read_steps
from cueline.formats.settings import KEYS, FileSettings, read_file_settings
from cueline.formats.source import Source
from cueline.model.messages import Arguments
from cueline.model.scenario import Ask, Scenario, Step

if TYPE_CHECKING:
    from cueline.formats.examples.templates import Cells
    from cueline.formats.yaml_data import YamlMapping

_OWN_KEYS = ("examples",)
_OPENING = re.compile(r"\s*^---[^\S\n]*\n", re.M)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[^\S\n]*$", re.M)
_BLANK_OR_COMMENT = r"(?:#(?!.*(?i:scenario|check|assert|answer|parameter|\])).*)?\n"
# Dashes, and then a setting, or any keys up to closing dashes.
_STRAY_FRONT_MATTER = re.compile(
    rf"---(?<![^\n]---)-*+[^\S\n]*\n(?:{_BLANK_OR_COMMENT})*+(?P<key>(?:{'|'.join((*_OWN_KEYS, *KEYS))}):"
    rf"|[a-z]\w*:(?=.*\n(?:(?:\w+:|[ \t]|- ).*\n|{_BLANK_OR_COMMENT})*+---))"
)
_ROLE = r"\[ ?(?i:user|agent|assistant|simulate) ?\]"
_SCENARIO_HEADING = re.compile(
    rf"^ {{0,3}}#{{1,6}}[ \t]*+(?:{_ROLE}(?![(\[])|\S+ ?{_ROLE}[ \t]*$|(?:\S+ )?(?:SCENARIO|PARAMETER|ANSWER)\b)", re.M
)


def read(text: str, source: Source) -> list[Scenario]:
    """Returns the scenarios of a Markdown text, and records its problems in `source`."""
    front, start = _front_matter(text, source)
    lines, unclosed_fence = scan(text[start:], first_line=text.count("\n", 0, start) + 1)
    if unclosed_fence is not None:
        source.error(unclosed_fence, "this code fence is never closed. End it with a line of the same marks.")
    drafts = read_drafts(lines, source)
    if "---" in text and (stray := list(_STRAY_FRONT_MATTER.finditer(text, start))):
        _refuse_front_matter(stray, _quoted(lines, drafts), source)
    if not drafts:
        source.error(1, "this file has no scenario. Write '## [USER]' and a message, then '## [AGENT]' and a check.")
    if any(draft.examples for draft in drafts) or (front is not None and "examples" in front):
        return _with_examples(drafts, front, source)
    shared = _shared(front, source)
    return [_plain_scenario(draft, shared, source) for draft in drafts]


def looks_like_scenario(text: str) -> bool:
    """Whether the text is a scenario, even a broken one. A transcript or a scenario in a code fence is not."""
    if text.startswith("<!-- cueline transcript -->") or not (first := _SCENARIO_HEADING.search(text)):
        return False
    if "```" not in (above := text[: first.start()]) and "~~~" not in above:
        return True
    return any(not line.fenced and _SCENARIO_HEADING.match(line.text) for line in scan(text)[0])


def _front_matter(text: str, source: Source) -> tuple["YamlMapping | None", int]:
    """Returns the settings, and the offset at which the rest of the text starts."""
    if not (opening := _OPENING.match(text)):
        return None, 0
    line = opening[0].count("\n")
    if not (closing := _CLOSING.search(text, opening.end())):
        source.error(line, "the front matter is never closed. End it with a line of three dashes.")
        return None, opening.end()
    return _settings(text[opening.end() : closing.start()], line + 1, source), closing.end()


def _quoted(lines: list[Line], drafts: list[Draft]) -> set[int]:
    """Returns the lines on which front matter counts as text: in a fence, a message or an argument."""
    quoted = [line for line in lines if line.fenced]
    for draft in drafts:
        if is_invocation(draft) and draft.statements[0].keyword != "PARAMETER":
            quoted += draft.intro
        # Front matter at the end of one scenario was probably meant for the next one.
        statements = draft.statements if draft is drafts[-1] else draft.statements[:-1]
        quoted += [line for statement in statements if not statement.is_check for line in statement.body]
    return {line.number for line in quoted}


def _refuse_front_matter(stray: list[re.Match[str]], quoted: set[int], source: Source) -> None:
    line, counted = 1, 0
    for found in stray:
        line, counted = line + found.string.count("\n", counted, found.start()), found.start()
        if line + found[0].count("\n") not in quoted:
            source.error(
                line,
                "front matter is only read at the top of a file, between lines of three dashes. Move it there. "
                "If it is meant as text, put it in a code fence.",
            )


def _settings(text: str, first_line: int, source: Source) -> "YamlMapping | None":
    from cueline.formats.yaml_data import YamlError, YamlMapping, read_shared_yaml

    try:
        data = read_shared_yaml(text, first_line)
    except YamlError as error:
        source.error(error.line, str(error))
        return None
    if isinstance(data, YamlMapping):
        for line, message in data.cut_values:
            source.warn(line, message)
        return data
    if data is not None:
        source.error(first_line, "front matter holds settings. Write one on each line, such as 'tags: [orders]'.")
    return None


def _shared(front: "YamlMapping | None", source: Source) -> FileSettings:
    return FileSettings() if front is None else read_file_settings(front, source, _OWN_KEYS)


def _with_examples(drafts: list[Draft], front: "YamlMapping | None", source: Source) -> list[Scenario]:
    # Imported here, so that a file without examples does not pay for CSV and YAML.
    from cueline.formats.examples.expansion import expand
    from cueline.formats.examples.rows import read_examples
    from cueline.formats.examples.templates import SettingsTemplate
    from cueline.formats.markdown.table import read_markdown_table
    from cueline.formats.markdown.template import StepsTemplate
    from cueline.formats.yaml_data import YamlMapping

    front = front or YamlMapping(1)
    for_all = read_examples(front, source) if "examples" in front else None
    settings = SettingsTemplate(front, source, _OWN_KEYS)

    def scenarios_of(draft: Draft) -> list[Scenario]:
        lines = ([front.lines["examples"]] if "examples" in front else []) + [each.line for each in draft.examples]
        if not lines:
            return [_plain_scenario(draft, _shared(front, source), source)]
        known = len(source.problems)
        for line in lines[1:]:
            source.error(line, f"this scenario already has examples, on line {lines[0]}. Keep one table.")
        table = read_markdown_table(draft.examples[0], source) if draft.examples else for_all
        draft.is_template = True
        steps = StepsTemplate(draft, source)
        if table is None or len(source.problems) > known:
            source.problems += draft.warnings
            return []

        def build(cells: "Cells", row: str) -> Scenario:
            known = len(source.problems)
            return _scenario(draft, steps.for_row(cells), settings.for_row(cells), source, known, cells, row)

        return expand(table, [*settings.uses, *steps.uses], source, lines[0], build)

    return [scenario for draft in drafts for scenario in scenarios_of(draft)]


def _plain_scenario(draft: Draft, shared: FileSettings, source: Source) -> Scenario:
    known = len(source.problems)
    return _scenario(draft, tuple(read_steps(draft, source)), shared, source, known, {}, "")


def _scenario(
    draft: Draft, steps: tuple[Step, ...], shared: FileSettings, source: Source, known: int, cells: "Cells", row: str
) -> Scenario:
    """`known` is the number of problems that `source` had before this scenario was read."""
    name, intro = draft.name or "", text_of(draft.intro) if draft.intro else ""
    if intro and any(isinstance(s, Ask) and isinstance(s.input, Arguments) and s.input.only is not None for s in steps):
        intro = ""  # It is the input of the call, and not a description.
    if draft.is_template:
        name = " ".join(fill_text(name, cells).split()) if "{{" in name else name
        intro = intro and fill_text(intro, cells)
    name = name or source.stem
    scenario = Scenario(
        source.new_id(name, row),
        name,
        steps,
        source.at(draft.line),
        description=intro,
        settings=shared.settings,
        tools=shared.tools,
        tags=shared.tags,
        smoke=shared.smoke,
        skip=shared.skip,
        xfail=shared.xfail,
        warnings=(*source.warnings, *draft.warnings),
    )
    # If the only check is invalid, do not also report that there is no check.
    if len(source.problems) == known and (reason := scenario.why_untestable(has_end_checks=has_end_checks())):
        source.error(draft.line, reason)
    # A heading that was read as text is the likely cause of whatever else is wrong.
    if len(source.problems) > known:
        source.problems += draft.warnings
    return scenario
