"""Runs the command in a real process, and kills it at a chosen operation on a file.

The processes are forked from one that has done the imports, since those take far longer than a run.
"""

import json
import os
import signal
import sys
import traceback
from importlib import import_module

_OPERATIONS = {"open", "write", "replace", "rename", "unlink", "close", "__exit__", "mkdir", "truncate"}


def _command(folder, words, moment):
    from cueline.cli import main

    seen = 0

    def count(frame, event, function):
        nonlocal seen
        if event != "c_return" or function.__name__ not in _OPERATIONS or "import" in frame.f_code.co_filename:
            return
        if type(function.__self__).__module__ == "_io" or function.__module__ in ("posix", "io", "_io"):
            seen += 1
            if seen == moment:
                os.kill(os.getpid(), signal.SIGKILL)

    os.chdir(folder)
    os.dup2(os.open("output.txt", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), 1)
    os.dup2(1, 2)
    if moment is not None:
        sys.setprofile(count)
    try:
        main(words)
    except SystemExit as end:
        sys.setprofile(None)
        print(f"\n{seen}", flush=True)
        os._exit(end.code)
    finally:
        traceback.print_exc()
        os._exit(99)


def _serve():
    """Each line of input is a folder, the arguments and the moment. The answer is the exit code."""
    from cueline.reports.files import FORMATS
    from cueline.reports.unfinished import unfinished_report

    for name in ("run", "recordings", "report"):
        import_module(f"cueline.cli.commands.{name}")
    import_module("cueline.formats.markdown")
    for format in FORMATS.values():
        format.render(unfinished_report())
    for request in sys.stdin:
        if (child := os.fork()) == 0:
            _command(*json.loads(request))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)


if __name__ == "__main__":
    _serve()
