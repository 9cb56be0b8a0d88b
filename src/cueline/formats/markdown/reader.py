"""Reads a whole Markdown file: its front matter, then each scenario."""

import re

from cueline.core.errors import Problem
from cueline.core.messages import Arguments, Message
from cueline.core.scenario import Ask, Scenario
from cueline.formats.markdown.lines import scan, text_of
from cueline.formats.markdown.statements import Draft, read_drafts
from cueline.formats.markdown.steps import read_steps
from cueline.formats.settings import FileSettings, read_file_settings
from cueline.formats.source import Source

_OPENING = re.compile(r"\s*^---[^\S\n]*\n", re.M)
_CLOSING = re.compile(r"^(?:---|\.\.\.)[^\S\n]*$", re.M)
_STRAY_FRONT_MATTER = re.compile(r"^---\n[a-z_]+:", re.M)
_ROLE = r"\[ ?(?i:user|agent|assistant) ?\]"
_SIGN_OF_SCENARIO = re.compile(
    rf"^ {{0,3}}#{{1,6}}[ \t]*+(?:{_ROLE}(?![(\[])|\S+ ?{_ROLE}[ \t]*$|(?:\S+ )?(?:SCENARIO|PARAMETER|ANSWER)\b)", re.M
)


def read(text: str, source: Source) -> list[Scenario]:
    shared, start = _front_matter(text, source)
    scanned = scan(text[start:], first_line=text.count("\n", 0, start) + 1)
    if scanned.unclosed_fence is not None:
        source.error(scanned.unclosed_fence, "this code fence is never closed. End it with a line of the same marks.")
    drafts = read_drafts(scanned.lines, source)
    if not drafts:
        source.error(1, "this file has no scenario. Write '## [USER]' and a message, then '## [AGENT]' and a check.")
    return [_scenario(draft, shared, source) for draft in drafts]


def looks_like_scenario(text: str) -> bool:
    """True for a broken scenario too, but not for a transcript, or a page that quotes one in a fence."""
    if text.startswith("<!-- cueline transcript -->") or not _SIGN_OF_SCENARIO.search(text):
        return False
    return any(not line.fenced and _SIGN_OF_SCENARIO.match(line.text) for line in scan(text).lines)


def _front_matter(text: str, source: Source) -> tuple[FileSettings, int]:
    """The settings, and the offset at which the rest of the text starts."""
    if not (opening := _OPENING.match(text)):
        return FileSettings(), 0
    line = opening[0].count("\n")
    if not (closing := _CLOSING.search(text, opening.end())):
        source.error(line, "the front matter is never closed. End it with a line of three dashes.")
        return FileSettings(), opening.end()
    return _settings(text[opening.end() : closing.start()], line + 1, source), closing.end()


def _settings(text: str, first_line: int, source: Source) -> FileSettings:
    from cueline.formats.yaml_data import YamlError, YamlMapping, read_yaml

    try:
        # YAML takes a non-breaking space for a letter, though no one can see the difference.
        data = read_yaml(text.replace("\xa0", " "), first_line=first_line)
    except YamlError as error:
        source.error(error.line, str(error))
        return FileSettings()
    if isinstance(data, YamlMapping):
        return read_file_settings(data, source)
    if data is not None:
        source.error(first_line, "front matter holds settings. Write one on each line, such as 'tags: [orders]'.")
    return FileSettings()


def _scenario(draft: Draft, shared: FileSettings, source: Source) -> Scenario:
    known_problems = len(source.problems)
    steps = tuple(read_steps(draft, source))
    asks = [step for step in steps if isinstance(step, Ask)]
    intro = text_of(draft.intro)
    intro_is_input = bool(asks) and isinstance(asks[0].input, Arguments) and asks[0].input.only is not None
    if not intro_is_input and _STRAY_FRONT_MATTER.search(intro):
        source.error(draft.line, "front matter is only read at the top of a file. Move it there.")
    empty = [ask.location.line for ask in asks if isinstance(ask.input, Message) and not ask.input.content]
    name = draft.name or source.stem
    scenario = Scenario(
        source.new_id(name),
        name,
        steps,
        source.at(draft.line),
        description="" if intro_is_input else intro,
        settings=shared.settings,
        tools=shared.tools,
        tags=shared.tags,
        smoke=shared.smoke,
        skip=shared.skip,
        xfail=shared.xfail,
        warnings=(*draft.warnings, *(Problem(source.file, line, "this message is sent empty.") for line in empty)),
    )
    # A scenario whose only check is malformed need not also be told that it has none.
    if len(source.problems) == known_problems and (reason := scenario.why_untestable()):
        source.error(draft.line, reason)
    # A heading that was read as text is the likely cause of whatever else is wrong.
    if len(source.problems) > known_problems:
        source.problems += draft.warnings
    return scenario
