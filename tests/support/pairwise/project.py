"""Writes the scenarios of one case, and knows what must come of running it."""

import json
import re

from tests.support.logged import agent, result, user
from tests.support.pairwise.agents import REPLIES, calls_for
from tests.support.pairwise.features import FEATURES, Feature
from tests.support.pairwise.makers import MAKERS
from tests.support.pairwise.targets import TARGETS

_RIGHT = Feature(order="A-42")
_WRONG = Feature(order="B-7", outcome="failed")


class Project:
    def __init__(self, parent, case):
        self.case = case
        self.name = "_".join(case.values())
        self.folder = parent / self.name
        features = [FEATURES[name][case[name]] for name in FEATURES]
        self.settings = {"target": case["target"]} if TARGETS[case["target"]] else {}
        self.settings |= {name: value for feature in features for name, value in feature.settings.items()}
        self.expected = [_RIGHT, _WRONG, *(feature for feature in features if feature.order)]
        added = {f"operand{at}": feature.check for at, feature in enumerate(features) if feature.check}
        self.checks = {"reply": "Equals"} | {column: name for column, (name, _) in added.items()}
        """The name of each check, by the column that holds its operand."""
        self._objects = {column: operand for column, (_, operand) in added.items() if isinstance(operand, dict)}
        self.rows = [
            {
                "id": each.order,
                "question": f"Where is {each.order} of {self.name}?",
                "reply": "B-7 has shipped" if each is _WRONG else REPLIES[each.order],
                **{column: operand for column, (_, operand) in added.items() if column not in self._objects},
            }
            for each in self.expected
        ]
        self.folder.mkdir()
        for ending, content in MAKERS[case["maker"]](self).items():
            content = content.encode() if isinstance(content, str) else content
            (self.folder / f"{self.name}{ending}").write_bytes(content)
        for row, each in zip(self.rows, self.expected, strict=True):
            if each.label is not None:
                with (parent / "labels.jsonl").open("a", encoding="utf-8") as labels:
                    print(json.dumps(self._label(row, each)), file=labels)

    def checks_of(self, row):
        """Each check's name and operand. A cell is never read as rules, so an object stands in the scenario itself."""
        return [(name, (row | self._objects)[column]) for column, name in self.checks.items()]

    def _label(self, row, feature):
        target, prompt = self.case["target"], row["question"]
        calls = calls_for(prompt, row["reply"]) if target in ("mcp", "model_with_mcp", "with_tools") else []
        if self.case["maker"].startswith("invocation"):
            prompt = "tool: track\n" * (target == "mcp") + f"question: {prompt}"
        cells = {"criterion": feature.check[1], "reply": row["reply"], "prompt": prompt, "label": feature.label}
        return cells | {"tool_calls": calls}

    def logged(self, row):
        """The row's conversation as a log has it."""
        seen = self._label(row, Feature(check=("", "")))
        messages = [user(seen["prompt"])]
        for call in seen["tool_calls"]:
            name = call["name"]
            messages += [agent(None, (name, name, call["arguments"])), result(name, REPLIES[row["id"]])]
        return [*messages, agent(REPLIES[row["id"]])]

    def assert_results(self, results, reports, *, replayed=False):
        """`results` are the scenarios of the JSON report, and `reports` the text of the others, by their names."""
        runs = self.settings.get("runs", 1)
        for row, expected in zip(self.rows, self.expected, strict=True):
            place = f"{self.name}, order {expected.order}"
            found = [each for each in results if row["question"] in json.dumps(each["runs"])]
            assert len(found) == 1, f"{place}: {results}"
            result, reply = found[0], REPLIES[expected.order]
            assert result["outcome"] == expected.outcome, f"{place}: {result}"
            assert [run["turns"][0]["reply"]["text"] for run in result["runs"]] == [reply] * runs, place
            assert {run.get("replayed", False) for run in result["runs"]} == {replayed}, place
            assert bool(result.get("warnings")) == expected.warns, f"{place}: {result}"
            shown = [reply] if expected.outcome == "failed" else []
            # Each report escapes signs in its own way, and the terminal may break a line.
            shown += [max(re.findall(r"[a-z ]+", each["message"]), key=len) for each in result.get("warnings", ())]
            for name, text in reports.items():
                assert all(each.strip() in text for each in shown), f"{place}: the {name} report lacks {shown}: {text}"
