"""Finds the Python object that a spec such as `pkg.module:name` or `path/file.py:name` names."""

import hashlib
import importlib
import importlib.util
import sys
import traceback
from pathlib import Path
from types import ModuleType
from typing import Any

from cueline.support.disk import is_file, real_path
from cueline.support.errors import UsageError, suggestion
from cueline.support.secrets import redact


def import_object(spec: str, root: Path) -> Any:
    """Imports the object that `spec` names, searching `root` and the working folder."""
    # Split at the last colon, since a Windows path has one of its own.
    place, _, name = spec.rpartition(":")
    is_file = place.endswith(".py")
    if not _is_dotted_name(name) or not (is_file or _is_dotted_name(place)):
        raise UsageError(f"'{spec}' does not name a Python object. Write pkg.module:name or path/file.py:name.")
    path = _find_file(place, root) if is_file else None
    _search_first(Path.cwd())
    _search_first(root.resolve())
    importlib.invalidate_caches()
    try:
        found: Any = importlib.import_module(place) if path is None else _import_file(path)
    except (Exception, SystemExit) as error:
        # Python prints a cause as it is.
        whole = "".join(traceback.format_exception(error))
        raise UsageError(f"cannot import '{place}': {_cause(error)}") from (error if redact(whole) == whole else None)
    for attribute in name.split("."):
        if not hasattr(found, attribute):
            public = [each for each in dir(found) if not each.startswith("_")]
            raise UsageError(f"'{place}' has no '{name}'. {suggestion(attribute, public)}")
        found = getattr(found, attribute)
    return found


def _is_dotted_name(text: str) -> bool:
    return all(part.isidentifier() for part in text.split("."))


def _find_file(place: str, root: Path) -> Path:
    candidates = dict.fromkeys(real_path(folder / place) for folder in (Path.cwd(), root))
    for path in candidates:
        if is_file(path):
            return path
    raise UsageError(f"there is no file '{place}'. Looked for {' and '.join(map(str, candidates))}.")


def _search_first(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))


def _import_file(path: Path) -> ModuleType:
    top, parts = path.parent, [] if path.stem == "__init__" else [path.stem]
    while (top / "__init__.py").is_file() and top.name.isidentifier():
        top, parts = top.parent, [top.name, *parts]
    _search_first(top)
    if str(path.parent) not in sys.path:
        # Last, or a package's own `email.py` would hide the standard library's.
        sys.path.append(str(path.parent))

    # Under its usual name where possible, so that the user's tests and cueline share one copy of the module.
    name = ".".join(parts)
    if _leads_to(name, path):
        return importlib.import_module(name)
    name = f"_cueline_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    return sys.modules.get(name) or _load(name, path)


def _leads_to(name: str, path: Path) -> bool:
    try:
        found = importlib.util.find_spec(name)
    except ValueError:  # The name belongs to a module that came from no file.
        return False
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        return False
    return found is not None and found.origin is not None and Path(found.origin).resolve() == path


def _load(name: str, path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _cause(error: BaseException) -> str:
    plumbing = (__file__, "<frozen ", str(Path(importlib.__file__).parent))
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(plumbing)]
    return f"{type(error).__name__}: {error}\n{''.join(traceback.format_list(frames))}".rstrip()
