"""The second phase of reading: turns the statements of one scenario into steps."""

import re
from typing import Any

from cueline.checks.placeholders import PLACEHOLDER
from cueline.formats.images import read_image
from cueline.formats.markdown.expectations import read_expect
from cueline.formats.markdown.keywords import PARTS, ROLES
from cueline.formats.markdown.lines import text_of
from cueline.formats.markdown.statements import AS_TEXT, Draft, Statement
from cueline.formats.source import Source
from cueline.model.messages import Arguments, Image, Message
from cueline.model.scenario import Ask, Say, Step

_INVOCATION = ("PARAMETER", "ANSWER")
_VERBATIM = re.compile(r"(`{3,}+)verbatim\n((?:(?!\1).)*)\n\1", re.S)
_IMAGE = re.compile(r"""!\[([^\]]*)\]\(<?(.+?)>?(?: "[^"]*"| '[^']*')?\)""")


def read_steps(draft: Draft, source: Source) -> list[Step]:
    """Returns the steps of a scenario, and records its problems in `source`."""
    return _invocation(draft, source) if is_invocation(draft) else _chat(draft, source)


def is_invocation(draft: Draft) -> bool:
    """Whether the scenario calls a function, with PARAMETER and ANSWER, instead of sending messages."""
    for statement in draft.statements:
        if statement.keyword in ROLES or statement.keyword == "SIMULATE":
            return False
    return any(statement.keyword in _INVOCATION for statement in draft.statements)


def _chat(draft: Draft, source: Source) -> list[Step]:
    statements = draft.statements
    steps: list[Step] = []
    unsent: list[Say] = []
    written = latest_role = None
    for index, statement in enumerate(statements):
        keyword, line = statement.keyword, statement.line
        if keyword in _INVOCATION:
            source.error(line, f"{keyword} tests one function call, and cannot be mixed with messages. {AS_TEXT}")
        elif keyword == "CHECK":
            if latest_role not in ("AGENT", "SIMULATE"):
                source.error(line, "this check has no reply to check. Put '## [AGENT]' above it, after the message.")
            elif expect := read_expect(statement, written, source, draft):
                steps.append(expect)
        elif keyword == "SIMULATE":
            if unsent and unsent[-1].message.role == "user":
                source.error(line, "the message above has no reply. Put '## [AGENT]' below it, or move it into 'say'.")
            steps += [*unsent, *_simulation(statement, source, draft)]
            unsent, written, latest_role = [], None, keyword
        elif keyword in ROLES:
            message = _message(statements, index, source, draft.is_template)
            latest_role = keyword
            if keyword != "AGENT":
                unsent.append(Say(message, source.at(line)))
                continue
            written = message if message.content else None
            if unsent:
                steps += [*unsent[:-1], Ask(unsent[-1].message, unsent[-1].location, written)]
                unsent = []
            else:
                source.error(line, "this reply answers no message. Put '## [USER]' and a message above it.")
    # After a check that lacks its reply, the same remedy has been given already.
    if unsent and statements[-1].keyword != "CHECK":
        source.error(unsent[-1].location.line, "this message is never sent. Put '## [AGENT]' and a check below it.")
    return steps


def _simulation(statement: Statement, source: Source, draft: Draft) -> list[Any]:
    # Imported here, so that a file without a simulation does not pay for YAML.
    from cueline.formats.markdown.simulation import SimulationTemplate, read_keys
    from cueline.formats.simulation import read_simulation

    if (keys := read_keys(statement, source, draft)) is None:
        return []
    if draft.is_template:
        return [SimulationTemplate(keys, source.at(statement.line))]
    with source.reporting(statement.line):
        return [read_simulation(keys, source.at(statement.line), source.reporting)]
    return []


def _message(statements: list[Statement], index: int, source: Source, is_template: bool) -> Message:
    statement, end = statements[index], index + 1
    while end < len(statements) and statements[end].keyword in PARTS:
        end += 1
    if statement.argument:
        source.error(statement.line, f"a message goes below its heading. Move '{statement.argument}' to the next line.")
    role, text = ROLES[statement.keyword], text_of(statement.body)
    # If the whole message is one fence labelled `verbatim`, the message is the exact text inside it.
    if "verbatim" in text and (verbatim := _VERBATIM.fullmatch(text)):
        text = verbatim[2]
    if not (parts := statements[index + 1 : end]):
        return Message(role, text)
    content: list[str | Image] = [text]
    for part in parts:
        content += _images(part, source, is_template) if part.keyword == "IMAGE" else [text_of(part.body)]
    return Message(role, tuple(each for each in content if each != ""))


def _images(part: Statement, source: Source, is_template: bool) -> list[Image]:
    lines = [line for line in part.body if line.text]
    if not lines:
        source.error(part.line, "this Image part is empty. Write '![description](path or URL)' below it.")
    images = []
    for line in lines:
        if not (found := _IMAGE.fullmatch(line.text.strip())):
            source.error(line.number, "this is not an image. Write '![description](path or URL)', or use '### Text'.")
        elif is_template and PLACEHOLDER.search(found[2]):
            images.append(Image(found[2].strip(), found[1]))
        else:
            with source.reporting(line.number):
                images.append(read_image(found[2].strip(), found[1], source))
    return images


def _invocation(draft: Draft, source: Source) -> list[Step]:
    steps: list[Step] = []
    parameters: dict[str, Statement] = {}
    written = None
    for statement in draft.statements:
        if statement.keyword == "PARAMETER":
            _add_parameter(statement, parameters, source)
            continue
        is_bare_answer = statement.keyword == "ANSWER" and not statement.argument
        text = text_of(statement.body) if is_bare_answer else ""
        if parameters or not steps:
            if statement.keyword == "CHECK":
                source.error(statement.line, "this check has no answer to check. Put '## ANSWER' above it.")
            written = Message("assistant", text) if text else None
            steps.append(_call(draft, parameters, written, source))
            parameters = {}
        elif is_bare_answer:
            source.error(statement.line, "this call has an answer already. Write 'ANSWER Type' or 'CHECK Type' here.")
        if not is_bare_answer and (expect := read_expect(statement, written, source, draft)):
            steps.append(expect)
    if parameters:
        line = max(parameter.line for parameter in parameters.values())
        source.error(line, "this parameter is never sent. Put '## ANSWER' and a check below it.")
    return steps


def _add_parameter(statement: Statement, parameters: dict[str, Statement], source: Source) -> None:
    name, line = statement.argument, statement.line
    if not name or " " in name:
        source.error(line, "a parameter needs a one-word name, as in '## PARAMETER city'. Its value goes below.")
    elif name in parameters:
        source.error(line, f"the parameter '{name}' is already on line {parameters[name].line}. Keep one.")
    parameters[name] = statement


def _call(draft: Draft, parameters: dict[str, Statement], written: Message | None, source: Source) -> Ask:
    if parameters:
        named = {name: text_of(parameter.body) for name, parameter in parameters.items()}
        return Ask(Arguments(named), source.at(min(each.line for each in parameters.values())), written)
    if not (only := text_of(draft.intro)):
        source.error(draft.statements[0].line, "there is no input. Put a text or '## PARAMETER name' above this line.")
    return Ask(Arguments(only=only), source.at(draft.line), written)
