"""`cueline chat`."""

import asyncio
import contextvars
import re
import sys
from collections.abc import Mapping
from contextlib import suppress
from itertools import count
from pathlib import Path
from typing import Any

import click

from cueline.api.chatting import ChatSession, ChatTurn
from cueline.api.loop import block_on
from cueline.cli.options import config_option, given_settings, open_project, setting_options
from cueline.cli.rerun import shell_word
from cueline.formats.markdown.writer import WrittenCheck
from cueline.model.conversation import Conversation
from cueline.model.messages import Message
from cueline.model.results import CheckResult
from cueline.model.verdict import Verdict
from cueline.reports.lines import OUTCOME_STYLES, Span, line
from cueline.reports.terminal.screen import Screen
from cueline.reports.text import call_text, counted, reply_text, visible
from cueline.support.calling.faults import Fault, as_fault
from cueline.support.calling.threads import in_thread
from cueline.support.disk import create_file, require_writable_folder
from cueline.support.errors import UsageError, suggestion
from cueline.support.secrets import redact, redacted

_COMMANDS = ("/check", "/drop", "/undo", "/show", "/help", "/quit")
_HELP = """\
/check NAME BODY  Check the latest reply, and keep the check if it passes
                    /check Contains A-42
                    /check Not Contains IgnoreCase voucher
                    /check SemanticCondition It apologises.
/drop N           Remove check N of the latest reply
/undo             Remove the latest check, or else the latest message and its reply
/show             Show the scenario so far
/quit             End the chat, as Ctrl-D and Ctrl-C do
End a line with \\ to go on in the next. Start with // to send a message that starts with /."""
# A name is one word, so that '/check Contains any time' does not become ContainsAny.
_CHECK = re.compile(r"((?:not +)*\S+?(?: +(?:ignorecase|(?-i:Literal)(?=\s))){0,2}):?(?:\s+(.*))?", re.I | re.S)


@click.command("chat")
@setting_options(
    "target", "judge", "timeout", "context", "options", around="A context manager to enter for the conversation."
)
@click.option("--save", metavar="FILE", type=click.Path(path_type=Path), help="Save the chat as a new scenario file.")
@config_option
def command(save: Path | None, config_file: Path | None, **flags: Any) -> None:
    """Talk to an agent, add checks, and save that as a scenario.

    Type /help in the chat for its commands. Input may be piped, with one message or command on each line.
    """
    project = open_project([save] if save else [], config_file)
    name = re.sub(r"[-_\s]+", " ", save.stem.removesuffix(".cue")).strip() if save else ""
    session = ChatSession(name[:1].upper() + name[1:] or "Chat", project, given_settings(project, flags))
    if save:
        _require_new(save)
    # Now, since an agent may change the working folder.
    folder = Path.cwd()
    screen = Screen(sys.stdout)
    person = _Person(session, screen, save)
    try:
        with suppress(KeyboardInterrupt):
            block_on(person.run())
    finally:
        if save and session.turns:
            saved = _save(session.markdown(), folder, save)
            _sum_up(session, saved, {**flags, "config": config_file}, screen)
    if save and not session.turns:
        screen.say("The agent gave no reply, so nothing was saved.")
        sys.exit(3 if person.had_error else 2)
    sys.exit(1 if save and not session.will_pass else 3 if person.had_error else 0)


def _require_new(path: Path) -> None:
    if path.suffix.lower() not in (".md", ".markdown"):
        raise UsageError(f"a chat is saved as Markdown, and {path} is not. Name a file such as refund.cue.md.")
    require_writable_folder(path.parent)
    try:
        path.touch(exist_ok=False)
        path.unlink()
    except FileExistsError:
        raise UsageError(f"{path} exists already. Name a new file, or delete that one.") from None
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}. Name another file.") from None


def _save(text: str, folder: Path, wanted: Path) -> Path:
    """A file that appeared during the chat is left alone, and the chat gets a number."""
    path, numbers = wanted, count(2)
    while True:
        try:
            create_file(folder / path, text)
        except FileExistsError:
            path = wanted.with_name(f"{next(numbers)}-{wanted.name}")
        except OSError as error:
            raise UsageError(f"cannot write {path}: {error.strerror}. Copy the scenario from here:\n{text}") from None
        else:
            return path


def _sum_up(session: ChatSession, path: Path, flags: Mapping[str, Any], screen: Screen) -> None:
    turns = session.turns
    screen.say(f"Saved {path}: {counted(len(turns), 'turn')}, {counted(sum(len(t.checks) for t in turns), 'check')}.")
    if session.is_smoke:
        screen.say("With no check, it has 'smoke: true' and proves only that the agent replies. Add a check to it.")
    if inexact := [str(number) for number, turn in enumerate(turns, 1) if not turn.is_exact]:
        screen.say(f"The written reply of turn {', '.join(inexact)} is not to the letter. Runs use the real one.")
    if not session.will_pass:
        screen.say("It will not pass as it is: a reply was empty, or did not meet a check of the setting 'always'.")
    given = [word for name, value in flags.items() if value is not None for word in (f"--{name}", str(value))]
    screen.say("Run it with: " + " ".join(shell_word(redact(word)) for word in ("cueline", "run", str(path), *given)))


class _Person:
    """The user of a chat: whoever types messages and commands."""

    def __init__(self, session: ChatSession, screen: Screen, save: Path | None) -> None:
        self._session = session
        self._screen = screen
        self._save = save
        self._typed = sys.stdin.isatty()
        self._connected = False
        self.had_error = False

    async def run(self) -> None:
        try:
            await self._session.talk(self)
        except BaseException as error:
            if isinstance(error, UsageError) and not self._connected:
                raise
            self._fault(as_fault(error))

    async def next(self, conversation: Conversation) -> Message | None:
        """Shows the latest reply, and follows commands until there is a message."""
        if self._connected:
            self._show_reply(await self._session.keep_reply())
        else:
            self._connected = True
            ending = f"saves {self._save}" if self._save else "ends the chat; without --save, nothing is kept"
            self._screen.say(f"Type a message, or /help. /quit {ending}.")
        while (entry := await self._entry()) is not None and entry not in ("/quit", "/exit"):
            try:
                if entry.startswith("/") and not entry.startswith("//"):
                    await self._obey(entry)
                elif text := entry.removeprefix("/"):
                    if not self._typed:
                        self._show("user", text)
                    return self._session.message(text)
            except UsageError as error:
                self._show("refused", str(error), "yellow")
        return None

    async def _entry(self) -> str | None:
        """`None` at the end of the input."""
        lines: list[str] = []
        while not lines or lines[-1].endswith("\\"):
            if self._typed:
                click.echo("... " if lines else "> ", nl=False)
            try:
                # In a fresh context, so that the wait does not occupy the thread that `around` is torn down on.
                read = await asyncio.create_task(in_thread(_read_line), context=contextvars.Context())
            except asyncio.CancelledError:
                self._screen.say()
                raise
            if not read and self._typed:
                self._screen.say()
            if not read and not lines:
                return None
            lines.append(read.rstrip())
        return "\n".join(each.removesuffix("\\").rstrip() for each in lines).strip()

    async def _obey(self, entry: str) -> None:
        match entry.split(maxsplit=1):
            case ["/check", rest] if found := _CHECK.fullmatch(rest):
                check = WrittenCheck(found[1], found[2] or "")
                verdict = await self._session.check(check)
                if verdict.passed:
                    self._kept(check, "passed")
                else:
                    self._verdict(f"{check.name} is not kept", verdict)
            case ["/drop", number] if number.isdecimal():
                self._removed(self._session.drop(int(number)))
            case ["/undo"]:
                self._removed(self._session.undo())
            case ["/show"]:
                self._show("", self._session.markdown() if self._session.turns else "Nothing yet.")
            case ["/help"]:
                self._show("", _HELP)
            case [word, *_] if word in _COMMANDS:
                usage = next(each for each in _HELP.split("\n") if each.startswith(word))
                raise UsageError(f"write it as: {usage.partition('  ')[0]}")
            case [word, *_]:
                raise UsageError(f"unknown command '{word}'. {suggestion(word, _COMMANDS)} To send it, start with //.")

    def _show_reply(self, turn: ChatTurn | Fault) -> None:
        if isinstance(turn, Fault):
            self._fault(turn)
            trace = ", though the agent may remember it" if self._session.remembers else ""
            self._show("", f"That message is left out of the scenario{trace}.")
            return
        reply = redacted(turn.reply)
        for call in reply.tool_calls or ():
            self._show("calls", call_text(call))
        self._show("agent", reply_text(reply))
        for breach in turn.breaches:
            self._verdict(f"{breach.name}, of the setting 'always'", breach)
        for check in turn.checks:
            self._kept(check, "proposed")
        if turn.checks:
            self._show("", "Proposed checks are kept, unless you /drop them by number.")

    def _kept(self, check: WrittenCheck, label: str) -> None:
        number = self._session.turns[-1].checks.index(check) + 1
        self._show(label, f"{number}. {check.name} {check.body}", "green")

    def _removed(self, what: WrittenCheck | ChatTurn) -> None:
        self._show("removed", what.said if isinstance(what, ChatTurn) else f"{what.name} {what.body}")

    def _verdict(self, subject: str, verdict: Verdict | CheckResult) -> None:
        self._show(verdict.outcome, f"{subject}: {verdict.reason}", OUTCOME_STYLES[verdict.outcome])

    def _fault(self, fault: Fault) -> None:
        self.had_error = True
        self._show("error", (fault.traceback or fault.message).rstrip(), "bold magenta")

    def _show(self, label: str, text: str, style: str = "cyan") -> None:
        """Later lines are indented past the label, so that a reply cannot pose as one of ours."""
        for number, each in enumerate(visible(redact(text)).split("\n")):
            head = f"{label}:" if label and not number else ""
            self._screen.show([line(Span(f"  {head:<9} ", style), each)])


def _read_line() -> str:
    # Unbuffered: Python aborts at exit if a thread still waits inside the buffered stream, as it does after Ctrl-C.
    stream = getattr(sys.stdin.buffer, "raw", sys.stdin.buffer)
    read: bytes = stream.readline()
    return read.decode("utf-8-sig", "replace")
