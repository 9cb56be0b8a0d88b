"""Writes schemas/result.schema.json from the structs of the results. Run it after changing them."""

import json
from pathlib import Path

import msgspec

from cueline.core.results import FORMAT, Report

FILE = Path(__file__).parent.parent / "schemas" / "result.schema.json"


def text() -> str:
    definitions = msgspec.json.schema(Report)["$defs"]
    root = definitions.pop("Report") | {"title": "cueline results"}
    root["properties"]["format"] = {"const": FORMAT}
    root["required"] = ["format", *root["required"]]
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", **root, "$defs": definitions}
    return json.dumps(schema, indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(text(), encoding="utf-8", newline="\n")
