"""`cueline calibrate`."""

import sys
from pathlib import Path
from typing import Any

import click

from cueline.api.calibrating import calibrate
from cueline.cli.options import FILE, config_option, exit_code_after, open_project, setting_options
from cueline.formats.cases import read_cases
from cueline.reports import json_report
from cueline.reports.files import report_files, write_file
from cueline.reports.terminal.calibration import calibration_lines
from cueline.reports.terminal.progress import Progress
from cueline.reports.terminal.screen import Screen
from cueline.support.errors import UsageError


@click.command("calibrate")
@click.argument("path", metavar="CASES", type=click.Path(path_type=Path, exists=True, dir_okay=False))
@setting_options("jobs", "judge_cache", judge="The judge to measure: local (default), SPEC or local+SPEC.")
@click.option("--false-pass-rate", metavar="R", type=float, help="Suggest the unsure band for this rate, such as 0.03.")
@config_option
@click.option("--json", "json_file", metavar="FILE", type=FILE, help="Write the figures and verdicts to this file.")
def command(
    path: Path, false_pass_rate: float | None, config_file: Path | None, json_file: Path | None, **flags: Any
) -> None:
    """Measure a judge against labelled cases.

    CASES is a JSON Lines, CSV or .xlsx file with the columns reply, criterion and label.
    """
    if false_pass_rate is not None and not 0 < false_pass_rate < 1:
        raise UsageError(
            f"--false-pass-rate must be above 0 and below 1, such as 0.03 for 3%, not {false_pass_rate:g}."
        )
    files = report_files({"json": json_file}, [path], "has the cases")
    project = open_project([path], config_file)
    settings = project.valid_settings(flags)
    cases = read_cases(path, path.as_posix())

    screen = Screen(sys.stdout)
    with Progress(screen, len(cases)) as progress:
        calibration = calibrate(
            cases, project, settings, false_pass_rate=false_pass_rate, on_start=progress.start, on_result=progress.count
        )
    screen.show(calibration_lines(calibration))
    unwritten = write_file(json_report.render(calibration), files["json"]) if files else []
    sys.exit(exit_code_after(unwritten, calibration.exit_code))
