"""Writes one simulated run as a scripted scenario, with the checks and settings of the scenario that made it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from cueline.checks.base import as_check
from cueline.checks.placeholders import PLACEHOLDER, Cell, Filled, names_in, plain_operand
from cueline.formats.markdown.spreading import spread
from cueline.formats.markdown.writer import Exchange, WrittenCheck, read_back, survives, write_scenario
from cueline.formats.settings import read_entry_check
from cueline.model.messages import Activity, Message
from cueline.model.results import RunResult, TurnResult, part_key
from cueline.model.scenario import Ask, Expect, Scenario, Simulate
from cueline.model.tools import CannedTool
from cueline.support.errors import ScenarioError, UsageError
from cueline.support.plain import json_text, plain

# A script needs no simulated user, and the messages are taken from the run.
_NOT_KEPT = ("user", "always", "initial_messages")
_FILLED = ("always", "context", "initial_messages", "tools")


class Pinned:
    """`text` is the new file, and `lost` says what is not in it."""

    def __init__(self, scenario: Scenario, run: RunResult) -> None:
        """Raises `UsageError` if the run is not one of this scenario, as its file is now."""
        self.lost: list[str] = []
        self._exchanges: list[Exchange] = []
        parts = list(_parts(scenario))
        played = [list(turns) for _, turns in groupby(run.turns, part_key)]
        if [step.location.line for step, _ in parts] != [turns[0].line for turns in played]:
            raise UsageError(
                f"{scenario.source.file} has changed since this run. Run it again, and pin the new result."
            )
        reached = []
        for (step, expects), turns in zip(parts, played, strict=True):
            if sent := [turn for turn in turns if turn.reply is not None or turn.error is not None]:
                reached.append((step, expects, sent))
            else:
                self.lost.append(
                    f"the turn at {step.location} is left out with its checks, as this run ended before it"
                )
        checks = list(scenario.settings.get("always", ()))
        for step, expects, _ in reached:
            checks += [*expects, step.until] if isinstance(step, Simulate) and step.until else expects
        # In a check, a cell is not the same as its text: 5 matches "5" too, and in a pattern it is literal. So the
        # checks keep placeholders, and the new file has one row of examples.
        cells = dict.fromkeys(_written_cell(cell) for each in checks for cell in _cells_in(_rule_of(each)))
        self._columns = {cell: f"cell_{number}" for number, cell in enumerate(cells, 1)}
        for part in reached:
            self._add(*part)
        front_matter = self._front_matter(scenario, run.turns[0].before)
        self.text = write_scenario(self._template(f"{scenario.name}, run {run.number}"), self._exchanges, front_matter)

    def _add(self, step: Ask | Simulate, expects: list[Expect], turns: Sequence[TurnResult]) -> None:
        placed, notes = spread(expects, turns, is_first=not self._exchanges)
        self.lost += notes
        if isinstance(step, Simulate) and step.until:
            placed[-1].insert(0, step.until)
        for turn, own in zip(turns, placed, strict=True):
            said, number = turn.input.text, len(self._exchanges) + 1
            is_text = turn.input == Message("user", said) or (
                isinstance(turn.input, Activity) and set(turn.input.fields) <= {"type", "text"}
            )
            if not is_text or not survives(said) or (turn.before and number > 1):
                self.lost.append(f"turn {number} has only the text of the user's message, and may differ in spacing")
            # A written reply has no calls, so later turns must see the real one.
            reply = (turn.reply.text or "") if turn.reply and not turn.reply.tool_calls else ""
            self._exchanges.append(Exchange(self._template(said), self._template(turn.written or reply)))
            self._exchanges[-1].checks = [check for each in own if (check := self._written(each))]

    def _written(self, expect: Expect) -> WrittenCheck | None:
        if rule := _rule_of(expect):
            name, *operands = self._template(rule)
            texts = [each if isinstance(each, str) else json_text(each) for each in operands]
            for body in (
                "\n".join(texts),
                "\n".join(f"- {each}" for each in texts),
                "\n".join(map(json_text, operands)),
            ):
                if _reads_as(check := WrittenCheck(name, body), expect, self._examples()):
                    return check
        self._lose(expect)
        return None

    def _rules(self, expects: Sequence[Expect]) -> list[list[Any]]:
        rules = []
        for expect in expects:
            if (rule := _rule_of(expect)) and _same(read_entry_check("always", rule, expect.location), expect):
                rules.append(rule)
            else:
                self._lose(expect)
        return rules

    def _template(self, value: Any) -> Any:
        """The value as the new file must write it, so that its row of examples fills it as it is now."""
        if isinstance(value, dict):
            return {key: self._template(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self._template(item) for item in value]
        if not isinstance(value, str) or not self._columns:
            return plain(value)
        if isinstance(value, Filled) and all(_written_cell(cell) in self._columns for cell in _cells_in(value)):
            if isinstance(value, Cell):
                return "{{" + self._columns[_written_cell(value)] + "}}"
            cells = value.cells
            return PLACEHOLDER.sub(
                lambda found: found[0] if found["literal"] else self._template(cells[found["name"]]), value.template
            )
        return PLACEHOLDER.sub(lambda found: "{{" + found[0] + "}}", value)

    def _examples(self) -> dict[str, str]:
        row = ", ".join(f"{column}: {cell}" for cell, column in self._columns.items())
        return {"examples": f"[{{{row}}}]"} if row else {}

    def _lose(self, expect: Expect) -> None:
        self.lost.append(f"the check {expect.name} at {expect.location} is left out. Add it by hand")

    def _front_matter(self, scenario: Scenario, before: Sequence[Message]) -> dict[str, str]:
        lists = {
            "tags": scenario.tags,
            "tools": [_tool(each) for each in scenario.tools],
            "initial_messages": [{"role": each.role, "content": each.text} for each in before],
            "always": self._rules(scenario.settings.get("always", ())),
        }
        values = {key: value for key, value in scenario.settings.items() if key not in _NOT_KEPT}
        values |= {key: value for key, value in lists.items() if value}
        if scenario.smoke:
            values["smoke"] = True
        values = plain_operand(values)
        values |= {key: self._template(values[key]) for key in _FILLED if key in values}
        # JSON is YAML too.
        return {key: json_text(value) for key, value in values.items()} | self._examples()


def _parts(scenario: Scenario) -> Iterator[tuple[Ask | Simulate, list[Expect]]]:
    """Each input or simulation, with its checks."""
    starts = [at for at, step in enumerate(scenario.steps) if isinstance(step, Ask | Simulate)]
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        step, *rest = scenario.steps[start:end]
        if isinstance(step, Ask | Simulate):
            yield step, [each for each in rest if isinstance(each, Expect)]


def _rule_of(expect: Expect) -> list[Any] | None:
    made_from = as_check(expect.check).made_from
    return None if made_from is None or expect.within is not None else [made_from[0].name, *plain_operand(made_from[1])]


def _cells_in(value: Any) -> Iterator[Cell]:
    if isinstance(value, Cell):
        yield value
    elif isinstance(value, Filled):
        yield from (value.cells[name] for name in names_in(value.template))
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _cells_in(item)


def _written_cell(cell: Cell) -> str:
    return json_text(cell if cell.members is None else plain(cell.value))


def _reads_as(check: WrittenCheck, expect: Expect, front_matter: dict[str, str]) -> bool:
    try:
        step = read_back(write_scenario("Trial", [Exchange("Hi", "", [check])], front_matter))[0].steps[-1]
    except ScenarioError:
        return False
    return isinstance(step, Expect) and _same(step, expect)


def _same(one: Expect, other: Expect) -> bool:
    first, second = (
        [(repr(part.check), plain(part.check.items)) for part in as_check(each.check).all_parts]
        for each in (one, other)
    )
    return first == second


def _tool(tool: CannedTool) -> dict[str, Any]:
    keys = {"name": tool.name, "description": tool.description, "parameters": tool.parameters}
    results = [each.value if each.error is None else {"error": each.error} for each in tool.results]
    if not tool.repeats:
        return keys | ({"results": results} if results else {})
    return keys | ({"result": results[0]} if tool.results[0].error is None else results[0])
