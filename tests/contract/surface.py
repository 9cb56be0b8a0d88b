"""Describes all that users may rely on, as a flat mapping, and says where one such mapping breaks another.

`python -m tests.contract.surface` adds what is new to promises.json. To withdraw a promise, delete its line by hand.
"""

import ast
import dataclasses
import inspect
import json
import tomllib
from enum import Enum
from importlib import import_module
from pathlib import Path

import click
import msgspec

from cueline.analysis.audit.results import Audit
from cueline.analysis.calibrate.calibration import Calibration
from cueline.analysis.compare.comparison import Comparison
from cueline.analysis.trend.values import Trend
from cueline.checks.registry import built_in_checks, find_check
from cueline.cli import main
from cueline.model.results import ScenarioResult
from cueline.model.settings import Settings
from cueline.pytest_plugin import hooks
from cueline.support.limits import Limits
from cueline.targets import specs

PROMISES = Path(__file__).with_name("promises.json")
MODULES = ("cueline", "cueline.checks", "cueline.judges", "cueline.m365", "cueline.targets", "cueline.testing")

# Users are handed these, and do not make them.
_HANDED_OUT = {"Chat", "Context", "Reliability", "Report", "Run", "Scenario"}
_INTERNAL = (
    {"Outcome.rank", "Report.of", "Verdict.leaning"}
    | {
        f"Context.{name}"
        for name in (
            "at",
            "forbids",
            "literal",
            "negated",
            "negations",
            "searches_widely",
            "first_state",
            "with_literal",
        )
    }
    | {
        f"Scenario.{name}"
        for name in ("expects", "needing_model", "settings", "source", "steps", "tools", "warnings", "why_untestable")
    }
)


def surface():
    parts = (_python, _settings, _targets, _checks, _command, _plugin, _package, _outputs)
    return dict(sorted(entry for part in parts for entry in part()))


def breaks(promised, now):
    for key, value in promised.items():
        if key not in now:
            yield f"{key} is gone"
        elif not _keeps(value, now[key]):
            yield f"{key} was {value!r}, and is now {now[key]!r}"


def _keeps(old, new):
    if old == new and type(old) is type(new):
        return True
    if isinstance(old, list) and isinstance(new, list):
        return all(each in new for each in old)
    if not all(isinstance(each, str) and each.startswith(("def (", "async def (")) for each in (old, new)):
        return False
    (old_ways, old_required), (new_ways, new_required) = _calls(old), _calls(new)
    return old.split()[0] == new.split()[0] and old_ways <= new_ways and new_required <= old_required


def _calls(signature):
    """The ways in which a caller may use it, and the parameters that a caller must give."""
    given = ast.parse(f"def f{signature[signature.index('(') :]}: ...").body[0].args
    placed = [each.arg for each in (*given.posonlyargs, *given.args)]
    named = [each.arg for each in (*given.args, *given.kwonlyargs)]
    defaults = dict(zip(reversed(placed), reversed(given.defaults), strict=False))
    defaults |= {each.arg: value for each, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value}
    ways = {*enumerate(placed), *named, *((name, ast.dump(value)) for name, value in defaults.items())}
    ways |= {("*", len(placed))} if given.vararg else set()
    ways |= {"**"} if given.kwarg else set()
    return ways, {*placed, *named} - defaults.keys()


def _signature(function, *, bound=False):
    """Without annotations, and with `...` for a default that is no literal."""
    parameters = []
    for each in list(inspect.signature(function).parameters.values())[bound:]:
        literal = each.default is each.empty or type(each.default) in (type(None), bool, int, float, str, tuple)
        if not each.name.startswith("_"):
            parameters.append(each.replace(annotation=each.empty, default=each.default if literal else ...))
    text = str(inspect.Signature(parameters)).replace("=Ellipsis", "=...")
    return f"{'async ' * inspect.iscoroutinefunction(function)}def {text}"


def _python():
    for module in map(import_module, MODULES):
        for name in module.__all__:
            key, value = f"{module.__name__}.{name}", getattr(module, name)
            if inspect.isclass(value):
                yield from _class(key, value)
            else:
                yield key, "module" if inspect.ismodule(value) else _signature(value)


def _class(key, cls):
    if issubclass(cls, BaseException):
        yield key, [base.__name__ for base in cls.__mro__[1:-2] if not base.__name__.startswith("_")]
    elif issubclass(cls, Enum):
        yield from ((f"{key}.{name}", str(member.value)) for name, member in cls.__members__.items())
    elif getattr(cls, "_is_protocol", False):
        # Users implement these, so even one more method or parameter breaks them.
        methods = {name: value for name, value in vars(cls).items() if name == "__call__" or name[0] != "_"}
        yield key, "protocol: " + "; ".join(f"{name} {_signature(each, bound=True)}" for name, each in methods.items())
    else:
        yield key, "class" if cls.__name__ in _HANDED_OUT else _signature(cls)
        # Users only make a built-in check, target or judge. It is cueline that calls it.
        if not cls.__module__.startswith(("cueline.checks", "cueline.targets", "cueline.judges")):
            yield from ((f"{key}.{name}", member) for name, member in _members(cls))


def _members(cls):
    for name in dir(cls):
        if name.startswith("_") or f"{cls.__name__}.{name}" in _INTERNAL:
            continue
        member = getattr(cls, name)
        # pytest marks a fixture in the first way before 8.4, and in the second since.
        if hasattr(member, "_pytestfixturefunction") or hasattr(member, "_fixture_function_marker"):
            yield name, "fixture"
        elif inspect.isroutine(member):
            yield name, _signature(member, bound=inspect.isfunction(inspect.getattr_static(cls, name)))
        else:
            yield name, "attribute"


def _settings():
    for field in dataclasses.fields(Settings):
        yield f"setting {field.name}", json.dumps(msgspec.to_builtins(getattr(Settings(), field.name)))
    for field in dataclasses.fields(Limits):
        yield f"config limit {field.name}", json.dumps(field.default)


def _targets():
    yield "config of any target", sorted(specs._SHARED_KEYS)
    for prefix, path in (specs._PROVIDERS | {"app": "app.launcher.App", "traces": "traces.target.Traced"}).items():
        yield f"config of {prefix}", sorted(specs._keys_of(specs._class(path)))


def _checks():
    for name in ("HasValue", "NotEmpty", *(name for check in built_in_checks() for name in check.names)):
        yield f"check {name}", f"{find_check(name).name}, with the body: {find_check(name).body}"


def _command():
    context = click.Context(main)
    commands = {f"cueline {name}": main.get_command(context, name) for name in main.list_commands(context)}
    for name, command in ({"cueline": main} | commands).items():
        demanded = [each.opts[-1] for each in command.params if each.required and isinstance(each, click.Option)]
        yield f"command {name}", f"demands {', '.join(demanded) or 'no flag'}"
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        for place, each in enumerate(arguments, 1):
            count = "many" if each.nargs < 0 else each.nargs
            yield f"command {name} argument {place}", [f"takes {count}", *["optional"] * (not each.required)]
        for each in (each for each in command.params if each not in arguments):
            traits = ["switch" if each.is_flag else "value", *["repeats"] * each.multiple]
            if type(each.default) in (int, float, str):
                traits.append(f"default {each.default}")
            for flag in (*each.opts, *each.secondary_opts):
                yield f"command {name} {flag}", [*traits, *getattr(each.type, "choices", ())]


class _Parser(dict):
    """Notes what the plugin asks of pytest's parser."""

    def getgroup(self, *_):
        return self

    def addoption(self, *flags, action="store", **_):
        self.update({f"pytest {flag}": action for flag in flags})

    def addini(self, name, _help, type=None, default=None):
        self[f"pytest ini {name}"] = json.dumps([type, default])


def _plugin():
    hooks.pytest_addoption(parser := _Parser())
    return parser.items()


def _package():
    project = tomllib.loads((PROMISES.parents[2] / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    yield "package scripts", sorted(project["scripts"])
    yield from ((f"package entry points in {group}", sorted(names)) for group, names in project["entry-points"].items())
    yield "package extras", sorted(project["optional-dependencies"].keys() & {"anthropic", "local", "m365", "mcp"})


def _outputs():
    """cueline never reads these files again, so no sample could pin them. Users' scripts read their fields."""
    for command, kind in {"audit": Audit, "calibrate": Calibration, "compare": Comparison, "trend": Trend}.items():
        yield f"cueline {command} --json fields", sorted(_field_paths(msgspec.inspect.type_info(kind), "$"))


def _field_paths(info, path):
    match info:
        case msgspec.inspect.StructType(cls=kind) if kind is not ScenarioResult:  # The sample result pins that.
            for field in info.fields:
                yield (inner := f"{path}.{field.encode_name}")
                yield from _field_paths(field.type, inner)
        case msgspec.inspect.UnionType():
            for each in info.types:
                yield from _field_paths(each, path)
        case msgspec.inspect.ListType():
            yield from _field_paths(info.item_type, f"{path}[*]")
        case msgspec.inspect.DictType():
            yield from _field_paths(info.value_type, f"{path}.*")


if __name__ == "__main__":
    if problems := list(breaks(json.loads(PROMISES.read_bytes()), current := surface())):
        raise SystemExit("\n".join(problems))
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in current.items())
    PROMISES.write_text(f"{{\n{lines}\n}}\n", encoding="utf-8", newline="\n")
