"""The steps of a scenario that has examples: read once, then filled for each row."""

from typing import Any

from msgspec.structs import replace

from cueline.checks.placeholders import fill_text
from cueline.formats.examples.templates import Cells, Use, filled, has_braces, refuse_placeholder, uses_in
from cueline.formats.images import read_image
from cueline.formats.markdown.expectations import CheckTemplate, build_expect
from cueline.formats.markdown.simulation import SimulationTemplate
from cueline.formats.markdown.statements import Draft
from cueline.formats.markdown.steps import read_steps
from cueline.formats.simulation import read_simulation
from cueline.formats.source import Source
from cueline.model.messages import Arguments, Image, Message
from cueline.model.scenario import Ask, Expect, Say, Step


class StepsTemplate:
    """Steps with placeholders. `uses` lists the placeholders, and `for_row` fills them."""

    def __init__(self, draft: Draft, source: Source) -> None:
        self._source = source
        self._steps = read_steps(draft, source)
        self._images: dict[tuple[str, str], Image] = {}
        self.uses: list[Use] = list(uses_in(draft.name, source, draft.line))
        for line in (*draft.intro, *(line for statement in draft.statements for line in statement.body)):
            self.uses += uses_in(line.text, source, line.number)
        for statement in draft.statements:
            refuse_placeholder(statement.argument, "this heading", source, statement.line)
        for step in self._steps:
            if isinstance(step, Expect) and isinstance(step.check, CheckTemplate):
                # JSON's escapes can make a name differ from the one on the line.
                seen = {use.name for use in self.uses}
                self.uses += [u for u in uses_in(step.check.operands, source, step.location.line) if u.name not in seen]

    def for_row(self, cells: Cells) -> tuple[Step, ...]:
        steps = []
        for step in self._steps:
            try:
                steps.append(self._step(step, cells))
            except (ValueError, TypeError) as error:
                self._source.error(step.location.line, str(error))
        return tuple(steps)

    def _step(self, step: Step | SimulationTemplate, cells: Cells) -> Step:
        if isinstance(step, SimulationTemplate):
            return read_simulation(filled(step.keys, cells), step.location, self._source.reporting)
        if isinstance(step, Expect) and isinstance(check := step.check, CheckTemplate):
            return build_expect(check.kind, filled(check.operands, cells), step.location)
        if isinstance(step, Ask):
            reply = step.written and self._input(step.written, cells)
            return Ask(self._input(step.input, cells), step.location, reply if reply and reply.content else None)
        return Say(self._input(step.message, cells), step.location) if isinstance(step, Say) else step

    def _input(self, sent: Any, cells: Cells) -> Any:
        if isinstance(sent, Arguments):
            if sent.only is not None:
                return Arguments(only=fill_text(sent.only, cells))
            return Arguments({name: fill_text(text, cells) for name, text in sent.named.items()})
        message: Message = sent
        if not isinstance(message.content, str):
            parts = (self._part(part, cells) for part in message.content)
            return replace(message, content=tuple(part for part in parts if part != ""))
        return Message(message.role, fill_text(message.content, cells)) if "{{" in message.content else message

    def _part(self, part: str | Image, cells: Cells) -> str | Image:
        if isinstance(part, str):
            return fill_text(part, cells)
        if not has_braces(part.url):
            return Image(part.url, fill_text(part.alt, cells))
        key = fill_text(part.url, cells), fill_text(part.alt, cells)
        if key not in self._images:
            self._images[key] = read_image(*key, self._source)
        return self._images[key]
