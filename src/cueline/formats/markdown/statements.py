"""The first phase of reading: groups lines into statements with raw bodies, and statements into scenarios."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from functools import lru_cache

from msgspec import Struct, field

from cueline.formats.markdown import keywords
from cueline.formats.markdown.keywords import PARTS, ROLES, STATEMENT_START, is_unmistakable, statement_in
from cueline.formats.markdown.lines import Line
from cueline.formats.source import Source
from cueline.support.errors import Problem

_PREFIXED_SCENARIO = re.compile(r"(.+?) ?(?<![a-z])(SCENARIO)\b.*", re.I)
_ALMOST_HEADING = re.compile(r"(\s*)(#*)\s*(.*)")
# A copy from a terminal's log can carry these around a heading.
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")
_ALMOST_EXAMPLES = re.compile(r"\s*#+\s*(?:\S+ )?\W*ex[a-z]{4,7}\b.*", re.I)
_SEPARATOR = re.compile(r" {0,3}-{5,}")
_DECORATION = re.compile(r"-{3,4}|\*{3,}|_{3,}|<!--.*-->")
AS_TEXT = "If it is meant as text, put it in a code fence or give the statements a prefix."


class Statement(Struct):
    """A heading such as `## [USER]` or `### CHECK Contains`, with the lines below it."""

    keyword: str
    argument: str
    """The rest of the heading."""
    line: int
    body: list[Line]

    @property
    def is_check(self) -> bool:
        return self.keyword == "CHECK" or (self.keyword == "ANSWER" and bool(self.argument))


class Draft(Struct):
    """One scenario as written."""

    line: int
    name: str | None = None
    """`None` if it has no SCENARIO heading."""
    intro: list[Line] = field(default_factory=list)
    statements: list[Statement] = field(default_factory=list)
    warnings: list[Problem] = field(default_factory=list)
    examples: list[Statement] = field(default_factory=list)
    is_template: bool = False
    """Whether it has examples, from a table or the front matter."""


def read_drafts(lines: list[Line], source: Source) -> list[Draft]:
    """Groups the lines into scenarios, and reports headings that look like misspelt statements."""
    drafts: list[Draft] = []
    prefix = ""
    for section in _sections(lines):
        prefix = _prefix_of(section, inherited=prefix)
        found = _read_section(section, prefix, source)
        # A title or an introduction may stand above the first line of dashes. Later text must be a scenario.
        if drafts or found[0].name is not None or found[0].statements or found[0].warnings or found[0].examples:
            drafts += found
    return drafts


def drop_trailing_decoration(body: list[Line]) -> list[Line]:
    """Removes horizontal rules and comments from the end of a body, unless they are all that it has."""
    text_end = None
    for index in range(len(body) - 1, -1, -1):
        if text := body[index].text:
            text_end = index + 1
            if text[0] not in "-*_<" or not _DECORATION.fullmatch(text):
                break
    return body[: text_end or 0]


def _sections(lines: list[Line]) -> Iterator[list[Line]]:
    """Splits the lines at each line of five or more dashes. A section never starts with a blank line."""
    ends = [at for at, it in enumerate(lines) if "-----" in it.text and not it.fenced and _SEPARATOR.fullmatch(it.text)]
    start = 0
    for end in (*ends, len(lines)):
        while start < end and not lines[start].text:
            start += 1
        if start < end:
            yield lines[start:end]
        start = end + 1


def _prefix_of(section: list[Line], inherited: str) -> str:
    for index, line in enumerate(section):
        if not (title := line.title):
            continue
        if statement_in(title):
            return ""
        if inherited and statement_in(_without(inherited, title)):
            return inherited
        if found := _PREFIXED_SCENARIO.fullmatch(title):
            # 'A refund scenario' is an ordinary title, unless statements do begin with 'A refund'.
            below = section[index + 1 :]
            if found[2].isupper() or any(statement_in(_without(found[1], each.title)) for each in below):
                return found[1]
    return inherited


def _without(prefix: str, title: str) -> str:
    """The title after its prefix, or nothing if it lacks the prefix."""
    return title[len(prefix) :].lstrip() if title[: len(prefix)].lower() == prefix.lower() else ""


@lru_cache(maxsize=16)
def _start_of_statement(prefix: str) -> re.Pattern[str]:
    """Returns a quick test for a statement without hashes. Punctuation or a colour code may come first."""
    word = prefix and rf"(?:{re.escape(prefix)}[\W_]*+)?"
    return re.compile(rf"[\W\d_m]{{0,40}}{word}{STATEMENT_START}", re.I)


def _read_section(lines: list[Line], prefix: str, source: Source) -> list[Draft]:
    drafts = [draft := Draft(lines[0].number)]
    body = draft.intro
    may_lack_hashes = _start_of_statement(prefix).match
    for index, line in enumerate(lines):
        if not (text := line.text) or line.fenced or not ("#" in text or may_lack_hashes(text)):
            body.append(line)
            continue
        if "ex" in text.lower() and _opens_examples(lines, index, prefix, draft, source):
            body[:] = drop_trailing_decoration(body)
            draft.examples.append(Statement("EXAMPLES", "", line.number, body := []))
            continue
        title = _without(prefix, line.title) if prefix else line.title
        if (found := statement_in(title)) is None:
            found = _near_miss(line, prefix, draft, source)
        elif found[0] in ("ANSWER", "PARAMETER") and _is_title_in_chat(title, draft):
            found = None
        if found is None:
            body.append(line)
        elif found[0] != "SCENARIO":
            draft.statements.append(Statement(found[0], found[1], line.number, body := []))
        else:
            if draft.name is not None or draft.statements or draft.examples:
                body[:] = drop_trailing_decoration(body)
                drafts.append(draft := Draft(line.number))
            draft.line, draft.name, draft.intro = line.number, found[1], []
            body = draft.intro
    return drafts


def _opens_examples(lines: list[Line], index: int, prefix: str, draft: Draft, source: Source) -> bool:
    """'Examples' is a common title in a prompt or a reply, so there it must be in capitals to be a statement."""
    line = lines[index]
    if not _ALMOST_EXAMPLES.fullmatch(line.text.lstrip("\ufeff\u200b")):
        return False
    title = _without(prefix, line.title).removesuffix(":")
    if title == "EXAMPLES":
        return True
    below = next((lines[at].text for at in range(index + 1, len(lines)) if lines[at].text), "")
    if "|" not in below or not get_close_matches("EXAMPLES", re.findall(r"\w+", line.text.upper()), cutoff=0.8):
        return False
    heading = " ".join(filter(None, ("##", prefix, "EXAMPLES")))
    if draft.statements and draft.statements[-1].is_check:
        if title.upper() != "EXAMPLES":
            source.error(line.number, f"'{line.text}' is not a statement. Did you mean '{heading}'? {AS_TEXT}")
        return True
    if any("{{" in each.text for each in lines):
        message = f"'{line.text.strip()}' is read as text. To fill placeholders from its table, write '{heading}'."
        draft.warnings.append(Problem(source.file, line.number, message))
    return False


def _is_title_in_chat(title: str, draft: Draft) -> bool:
    return bool(draft.statements) and draft.statements[0].keyword in (*ROLES, "SIMULATE") and not is_unmistakable(title)


def _near_miss(line: Line, prefix: str, draft: Draft, source: Source) -> tuple[str, str] | None:
    """Reports a misspelt statement and returns the intended one, so that one typo gives only one problem."""

    def warn(message: str) -> None:
        draft.warnings.append(Problem(source.file, line.number, f"'{line.text.strip()}' is read as text. {message}"))

    def corrected(title: str) -> str:
        return " ".join(filter(None, ("#" * (line.level or line.text.count("#") or 2), prefix, title)))

    def refuse(title: str) -> tuple[str, str] | None:
        source.error(line.number, f"'{line.text}' is not a statement. Did you mean '{corrected(title)}'? {AS_TEXT}")
        return statement_in(title)

    above = draft.statements[-1] if draft.statements else None
    # Below a check, a misspelt statement is an error: as text it would never run, and could weaken that check.
    in_check = above is not None and above.is_check
    if not line.level:
        if not (parts := _ALMOST_HEADING.fullmatch(_COLOUR.sub("", line.text))):
            return None
        indent, hashes, title = parts[1], parts[2], _without(prefix, parts[3])
        if not ((hashes or title.startswith(("CHECK", "ASSERT"))) and is_unmistakable(title)):
            title = "" if hashes else keywords.check_meant_by(title) or _turn_meant_by(title, above)
        if not title:
            return None
        if in_check or (hashes and len(indent.expandtabs(4)) < 4):
            return refuse(title)
        warn(f"To make it a statement, start the line with '{corrected(title)}'.")
        return None

    title = _without(prefix, line.title)
    if (function := keywords.function_called_by(title, is_statement_likely=in_check or bool(prefix))) is not None:
        source.error(
            line.number,
            f"'{line.text}' is skUnit's CALL statement, which cueline does not run. To check that the agent calls the "
            f"function, write '{corrected('CHECK FunctionCall')}' with '{function.rpartition('.')[2] or 'its name'}' "
            f"below it. To call the function itself, make it the target of a scenario with "
            f"'{corrected('PARAMETER name')}' and '{corrected('ANSWER')}'. {AS_TEXT}",
        )
        return None
    if meant := keywords.meant_by(title):
        return refuse(meant)
    rest = line.title.partition(" ")[2]  # The first word may be a prefix that this file does not use.
    if prefix and statement_in(line.title):
        warn(f"It lacks the prefix '{prefix}'. To make it a statement, write '{corrected(line.title)}'.")
    elif meant := keywords.perhaps_meant_by(title) or (rest if is_unmistakable(rest) else ""):
        if in_check:
            return refuse(meant)
        warn(f"To make it a statement, write '{corrected(meant)}'.")
    elif line.level == 3 and title.upper() in PARTS and above and above.keyword in (*ROLES, *PARTS):
        return title.upper(), ""
    return None


def _turn_meant_by(text: str, above: Statement | None) -> str:
    """Returns the role heading for a line such as `[USER]`, unless the line is probably ordinary text."""
    found = statement_in(text.strip("*_"))
    if not (found and found[0] in ("USER", "AGENT", "SIMULATE") and above):
        return ""
    is_doubtful = any(line.text for line in above.body) if above.is_check else not found[1]
    return f"[{found[0]}]" if is_doubtful else ""
