"""The JSON Schema of the YAML and JSON format, for editors. `cueline schema` prints it.

Keys come from the readers' own tables. It is draft 7, which editors know best. Where it cannot say what the reader
does, it allows more: a check's name is free, since users add their own.
"""

import inspect
import json
import re
from collections.abc import Iterable
from typing import Any, get_args

import msgspec

from cueline.checks.activity.fields import ACTIVITY_FIELDS, TEXT_FIELDS
from cueline.checks.activity.selection import Quantifier
from cueline.checks.registry import built_in_checks
from cueline.formats.steps.keys import STEP_KEYS
from cueline.model.messages import Role
from cueline.model.settings import bounded_type
from cueline.setting_fields import SETTINGS, Setting

Schema = dict[str, Any]

_SCALAR = ["string", "number", "boolean"]
_TEXT: Schema = {"type": _SCALAR}
_STRING: Schema = {"type": "string"}
_MAPPING: Schema = {"type": "object"}
_OPERATORS = (
    *("EQUALS", "NOT_EQUALS", "CONTAINS", "NOT_CONTAINS", "IN", "NOT_IN"),
    *("GREATER_THAN", "LESS_THAN", "LEN_GREATER_THAN", "RE_MATCH"),
)


def scenario_schema() -> Schema:
    """The schema as data."""
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "cueline scenario",
        **_closed(_top_level()),
        "definitions": {
            "placeholder": {"type": "string", "pattern": r"\{\{.+\}\}"},
            "step": _step(),
            **{kind: _step_keys(kind) for kind in STEP_KEYS},
            "activity": _activity({"type": [*_SCALAR, "null"]}),
            "pattern": _activity({"anyOf": [{"type": [*_SCALAR, "null"]}, _ref("rule")]}),
            "rule": _rule(),
            "name": {"anyOf": [{"enum": [*_check_names(), *_OPERATORS]}, _STRING]},
            "check": _check(),
        },
    }


def schema_text() -> str:
    """The schema as JSON text."""
    return json.dumps(scenario_schema(), indent=2) + "\n"


def _top_level() -> dict[str, Schema]:
    reason = {"anyOf": [_STRING, {"const": False}]}
    keys = {
        "test": _about("The steps.", _list(_ref("step"), minItems=1)),
        "name": _about("The scenario's name. The default is the file's.", _TEXT),
        "description": {"type": [*_SCALAR, "null"]},
        "parent": _about("A YAML or JSON file to inherit from, by its path from this file's folder.", _STRING),
        "defaults": _about(
            "Keys for every step of a type.", _closed({kind: _ref(kind) for kind in ("input", "assertion", "sleep")})
        ),
        "examples": _about(
            "One case for each row, whose values fill {{name}}: the path of a CSV or JSON Lines file, or the rows.",
            {"anyOf": [_STRING, _list(_MAPPING, minItems=1)]},
        ),
        "tools": _about("Tools with canned results.", _list(_tool())),
        "tags": _about("Names to select the scenario by.", {"anyOf": [_TEXT, _list(_TEXT)]}),
        "smoke": _about("Getting a reply is the check.", _filled({"type": "boolean"})),
        "skip": _about("Why the scenario is not run.", reason),
        "xfail": _about("Why the scenario is known to fail.", reason),
    }
    for name, setting in SETTINGS.items():
        if setting.in_files != "no":
            keys[name] = _setting(setting)
            keys.setdefault(re.sub(r"_(.)", lambda found: found[1].upper(), name), _alias(f"#/properties/{name}"))
    return keys


def _setting(setting: Setting) -> Schema:
    if setting.in_files == "name_only":
        name = {"type": "string", "pattern": r"^((local(:small)?\+)?[^:/\s]+|local:small)$"}
        return _about(f"The {setting.name}: the name of a target in the config.", _filled(name))
    if setting.in_files == "on_only":
        schema: Schema = {"const": True}
    elif setting.kind == "checks":
        schema = _list(_ref("check"))
    elif setting.kind == "messages":
        schema = _list(_closed({"role": {"enum": [*get_args(Role)]}, "content": _STRING}, required=["role", "content"]))
    else:
        schema = msgspec.json.schema(bounded_type(setting.name))
        if "prefixItems" in schema:  # Draft 7 calls this "items".
            schema["items"] = schema.pop("prefixItems")
        if schema.get("type") not in ("array", "object"):
            schema = _filled(schema)
    return _about(setting.help, schema)


def _tool() -> Schema:
    keys = {"name": _STRING, "description": _STRING, "parameters": _MAPPING, "error": _STRING}
    return _closed(keys | {"result": {}, "results": _list({}, minItems=1)}, required=["name"])


def _step() -> Schema:
    return {
        "type": "object",
        "required": ["type"],
        "properties": {"type": _word(STEP_KEYS)},
        "allOf": [
            {"if": {"properties": {"type": _word([kind])}, "required": ["type"]}, "then": _ref(kind)}
            for kind in STEP_KEYS
        ],
    }


def _step_keys(kind: str) -> Schema:
    seconds, index = _filled({"type": "number", "minimum": 0}), _filled({"type": "integer"})
    selector = _closed({"index": index, **dict.fromkeys(("activity", "model", "selector"), _ref("pattern"))})
    condition = {"anyOf": [_STRING, _ref("check")]}
    answer = _closed({"when": condition, "say": _TEXT, "stop": {"type": "boolean"}}, required=["when"])
    known = {
        "activity": _ref("activity" if kind == "input" else "pattern"),
        "assertion": _ref("assertion" if kind == "input" else "pattern"),
        "text": _about("The text of the message to send.", _TEXT),
        "selector": _about("Which replies to look at. The index -1 is the last.", {"anyOf": [index, selector]}),
        "quantifier": _about("How many selected replies must match.", _filled(_word(get_args(Quantifier)))),
        "invokeResponse": _about("A pattern for the HTTP status and the fields of the body.", _MAPPING),
        "check": _about("Checks on the latest reply.", {"anyOf": [_ref("check"), _list(_ref("check"), minItems=1)]}),
        "within": _about("Seconds to wait for the assertion to hold.", seconds),
        "scope": _about("turn: the latest input's replies. run: all replies.", _filled({"enum": ["turn", "run"]})),
        "say": _about("The user's first message.", _TEXT),
        "answers": _about("After each reply, the first whose 'when' holds is said.", _list(answer)),
        "goal": _about("What the user wants, for the model that the setting 'user' names.", _TEXT),
        "facts": _about("What the user knows, for that model.", {"type": ["object", "array", "string"]}),
        "until": _about("A rule, or a condition for the judge. The simulation ends once it holds.", condition),
        "max_turns": _about("Reaching this many turns is a failure.", _filled({"type": "integer", "minimum": 1})),
        "duration": _about("Seconds to wait.", seconds),
        "reason": _about("Why the run ends here.", _TEXT),
    }
    keys = {key: known[key] for key in STEP_KEYS[kind]}
    if "invokeResponse" in keys:
        keys["invoke_response"] = _alias(f"#/definitions/{kind}/properties/invokeResponse")
    return _closed({"type": _word([kind]), "description": {}, **keys})


def _activity(text: Schema) -> Schema:
    fields: dict[str, Schema] = {name: text if name in TEXT_FIELDS else {} for name in ACTIVITY_FIELDS}
    for name, schema in [*fields.items(), ("fromProperty", {})]:
        for spelling in (name, re.sub("[A-Z]", lambda found: f"_{found[0].lower()}", name)):
            fields.setdefault(spelling, schema | {"doNotSuggest": True})
    return _closed(fields)


def _rule() -> Schema:
    spelt_out = [
        _closed({key: _ref("name"), "assertion": {}}, required=[key, "assertion"])
        for key in ("assertion_type", "assertionType")
    ]
    return {"anyOf": [{"type": "array", "minItems": 1, "items": [_ref("name")]}, *spelt_out]}


def _check() -> Schema:
    named = {}
    for check in built_in_checks():
        named[check.names[0]] = {"description": (inspect.getdoc(check) or "").partition("\n")[0]}
        named[f"Not {check.names[0]}"] = {"description": f"The opposite of {check.names[0]}."}
    mapping = {"type": "object", "minProperties": 1, "maxProperties": 1, "properties": named}
    return {"anyOf": [_ref("name"), {"type": "array", "minItems": 1, "items": [_ref("name")]}, mapping]}


def _check_names() -> list[str]:
    return [f"{negation}{check.names[0]}" for check in built_in_checks() for negation in ("", "Not ")]


def _word(words: Iterable[str]) -> Schema:
    """In any letter case. The list is what an editor offers."""
    words = list(words)
    spellings = ("".join(f"[{letter.upper()}{letter}]" for letter in word) for word in words)
    return {"anyOf": [{"enum": words}, {"type": "string", "pattern": f"^({'|'.join(spellings)})$"}]}


def _filled(schema: Schema) -> Schema:
    return {"anyOf": [schema, _ref("placeholder")]}


def _closed(properties: dict[str, Schema], **more: Any) -> Schema:
    return {"type": "object", "properties": properties, "additionalProperties": False, **more}


def _list(items: Schema, **more: Any) -> Schema:
    return {"type": "array", "items": items, **more}


def _about(description: str, schema: Schema) -> Schema:
    return {"description": description, **schema}


def _alias(pointer: str) -> Schema:
    return {"allOf": [{"$ref": pointer}], "doNotSuggest": True}


def _ref(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
