"""`cueline calibrate`."""

import os
import sys
from pathlib import Path
from typing import Any

import click

from cueline.api.calibrating import calibrate
from cueline.api.config import find_config, valid_settings
from cueline.cli.outputs import exit_code_after
from cueline.cli.selection import config_option
from cueline.core.errors import UsageError
from cueline.formats.cases import read_cases
from cueline.reports import json_report
from cueline.reports.calibration import calibration_lines
from cueline.reports.files import require_writable, write_file
from cueline.reports.progress import Progress
from cueline.reports.screen import Screen

_PATH = click.Path(path_type=Path, readable=False)


@click.command("calibrate")
@click.argument("path", metavar="CASES", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@click.option("--judge", metavar="SPEC", help="The judge to measure: local (default), SPEC or local+SPEC.")
@click.option("-j", "--jobs", metavar="N", type=int, help="Calls in flight at once (default 8).")
@click.option("--judge-cache/--no-judge-cache", default=None, help="Whether to use stored verdicts.")
@click.option("--false-pass-rate", metavar="R", type=float, help="Suggest the unsure band for this rate, such as 0.03.")
@config_option
@click.option("--json", "json_file", metavar="FILE", type=_PATH, help="Write the figures and verdicts to this file.")
def command(
    path: Path, false_pass_rate: float | None, config_file: Path | None, json_file: Path | None, **flags: Any
) -> None:
    """Measure a judge against labelled cases.

    CASES is a JSON Lines or CSV file with the columns reply, criterion and label.
    """
    if false_pass_rate is not None and not 0 < false_pass_rate < 1:
        raise UsageError(
            f"--false-pass-rate must be above 0 and below 1, such as 0.03 for 3%, not {false_pass_rate:g}."
        )
    config = find_config([path], config_file)
    settings = valid_settings(flags)
    cases = read_cases(path, path.as_posix())
    if json_file is not None:
        require_writable(json_file)
        if json_file.exists() and json_file.samefile(path):
            raise UsageError(f"--json names the file to write, and {json_file} has the cases. Name another file.")
        # Absolute, since a judge may change the working folder.
        json_file = Path(os.path.abspath(json_file))  # noqa: PTH100

    screen = Screen(sys.stdout)
    with Progress(screen, len(cases)) as progress:
        calibration = calibrate(
            cases, config, settings, false_pass_rate=false_pass_rate, on_start=progress.start, on_result=progress.count
        )
    screen.show(calibration_lines(calibration))
    unwritten = write_file(json_report.render(calibration), json_file) if json_file else []
    sys.exit(exit_code_after(unwritten, calibration.exit_code))
