"""Removes Markdown and HTML markup from a text.

A Markdown parser would take longer than all the rest of a turn, and would leave in the slightly broken markup that
models write. Every step here takes linear time.
"""

import html
import re

# Unicode keeps this code point for a program's own use. It marks where markup was.
_REMOVED = "\ufdd1"
# An escaped sign is moved to a private plane for a while, so that it is not taken for markup.
_ESCAPED = 0x10FF00
_UNESCAPED = {_ESCAPED + code: code for code in range(128)}

_MAY_HAVE_MARKUP = re.compile(r"[*_~`<>\[&\\#]|^\s*[-+] ")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~\n])")
_FENCE = re.compile(r"^[ \t>]*+(?:`{3,}+|~{3,}+)[\w+-]*+[ \t]*+$", re.M)
_LINE_START = re.compile(r"\A\s*+[-*+][ \t]+|^[ \t]*+(?:>(?:[ \t]+|(?=[>*_\[]|[^\W\d]))|#{1,6}[ \t]+)++", re.M)
_COMMENT = re.compile(r"<!--(?:(?!<!--|-->).)*+-->", re.S)
_TAG = re.compile(r"</?([A-Za-z][\w:-]*+)(?:\s[^<>]*+)?/?>")
_END_TAG = re.compile(r"</([A-Za-z][\w:-]*+)\s*+>")
_LINK = re.compile(r"!?\[([^\[\]]*+)\]\((?:[^()]|\([^()]*+\))*+\)|(?<![\w\]])\[([^\[\]]++)\]\[[\w -]*+\]")
_FOOTNOTE = re.compile(r"(?<=[\w.,;:!?)])\[\^\w{1,32}\]")
_AUTOLINK = re.compile(r"<([\w.+-]++[:@][^\s<>]++)>")
_EMPHASIS = re.compile(r"\*+|_+|~~+|`+")
_ENTITY = re.compile(r"&#?\w{1,32};")
_BETWEEN_DIGITS = re.compile(rf"(?<=\d){_REMOVED}++(?=\d)")
_TAG_REPLACEMENTS = {
    **dict.fromkeys(("td", "th", "tr", "li", "dt", "dd"), " | "),
    **dict.fromkeys(("br", "hr", "p", "div", "pre", "blockquote", "ul", "ol", "table"), "\n"),
    **dict.fromkeys(("h1", "h2", "h3", "h4", "h5", "h6", "details", "summary", "section"), "\n"),
    **dict.fromkeys(("a", "b", "i", "u", "s", "em", "strong", "code", "span", "img", "wbr"), _REMOVED),
}


def without_markup(text: str) -> str:
    """The words that a renderer would show. Two numbers, cells or list items never become one."""
    if not _MAY_HAVE_MARKUP.search(text):
        return text
    text = _ESCAPE.sub(lambda found: chr(_ESCAPED + ord(found[1])), text)
    text = _LINE_START.sub("", _FENCE.sub("", text))
    if "<" in text:
        text = _without_tags(_AUTOLINK.sub(rf"{_REMOVED}\1{_REMOVED}", _COMMENT.sub(_REMOVED, text)))
    text = _FOOTNOTE.sub(_REMOVED, text)
    for _ in ("an image", "the link around it"):
        text = _LINK.sub(lambda found: f"{_REMOVED}{found[1] or found[2] or ''}{_REMOVED}", text)
    text = _BETWEEN_DIGITS.sub("|", _without_emphasis(text)).replace(_REMOVED, "")
    text = _without_entities(text)
    return text if text.isascii() else text.translate(_UNESCAPED)


def without_escapes(text: str) -> str:
    """Decodes escapes and entities but keeps the markup, so that the address of a link is still there."""
    return _without_entities(_ESCAPE.sub(r"\1", text))


def _without_entities(text: str) -> str:
    return _ENTITY.sub(lambda found: html.unescape(found[0]), text)


def _without_tags(text: str) -> str:
    """A name in angle brackets, as in `List<String>`, is a tag only if it is a usual one or has an end tag."""
    closed = {name.lower() for name in _END_TAG.findall(text)}

    def replacement(tag: re.Match[str]) -> str:
        name = tag[1].lower()
        return _TAG_REPLACEMENTS.get(name, _REMOVED if name in closed else tag[0])

    return _TAG.sub(replacement, text)


def _without_emphasis(text: str) -> str:
    """Removes the marks that pair up. One that stands alone, as in `a * b` or `api_key`, is text."""
    opened: dict[str, list[tuple[int, int]]] = {}
    paired: set[int] = set()
    for run in _EMPHASIS.finditer(text):
        may_open, may_close = _roles(run)
        stack, unused = opened.setdefault(run[0][0], []), len(run[0])
        while may_close and stack and unused:
            start, count = stack.pop()
            paired |= {start, run.start()}
            if count > unused:
                stack.append((start, count - unused))
            unused = max(unused - count, 0)
        if may_open and unused:
            stack.append((run.start(), unused))
    return _EMPHASIS.sub(lambda run: _REMOVED if run.start() in paired else run[0], text) if paired else text


def _roles(run: re.Match[str]) -> tuple[bool, bool]:
    """Whether this run of marks may open an emphasis, and whether it may close one."""
    before = run.string[run.start() - 1] if run.start() else " "
    after = run.string[run.end() : run.end() + 1] or " "
    if run[0][0] == "`":
        return True, True
    if run[0][0] == "_":
        return not (after.isspace() or before.isalnum()), not (before.isspace() or after.isalnum())
    # Models often write `**bold **text`.
    return not after.isspace(), not before.isspace() or len(run[0]) > 1
