"""Reads a turn's tool calls and tokens from the tree of its spans."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from cueline.model.messages import NESTED, TRACED, UNKNOWN_ARGUMENTS, ToolCall, Usage
from cueline.targets.traces.spans import Span

_NO_TOKENS = Usage(0, 0)


def descendants(parents: Collection[str], spans: Mapping[str, Span]) -> list[Span]:
    """The spans that lead up to one of the ids in `parents`. Each comes after its own parent."""
    children: defaultdict[str, list[Span]] = defaultdict(list)
    for span in spans.values():
        children[span.parent].append(span)
    found = [span for parent in parents for span in children.pop(parent, ())]
    for span in found:
        found += children.pop(span.id, ())
    return found


def calls_of(spans: Mapping[str, Span]) -> list[ToolCall]:
    """The calls in the order in which they began."""
    calls = {span.id: span.call() for span in sorted(spans.values(), key=lambda span: span.start) if span.is_tool}
    for id in list(calls):
        inner, outer = calls[id], calls.get(parent := spans[id].parent)
        # Two layers of instrumentation may each wrap the same call.
        if outer and parent != id and inner.id is not None and (inner.name, inner.id) == (outer.name, outer.id):
            calls[parent] = _filled_in(outer, calls.pop(id))
    return list(calls.values())


def usage_of(tree: Sequence[Span]) -> Usage | None:
    """The total of spans that each come after their parent, or `None` if a model's request was not counted.

    An agent's span may repeat the sum of the spans below it, so each span counts only for what it has beyond them.
    """
    below: defaultdict[str, Usage] = defaultdict(lambda: _NO_TOKENS)
    uncounted: set[str] = set()
    for span in reversed(tree):
        total, own = below.pop(span.id, _NO_TOKENS), span.usage
        is_unknown = span.id in uncounted or (span.is_model and span.error is None and total == _NO_TOKENS)
        uncounted.discard(span.id)
        if own and own.total_tokens > total.total_tokens:
            total, is_unknown = own, False
        below[span.parent] += total
        if is_unknown:
            uncounted.add(span.parent)
    total = sum(below.values(), _NO_TOKENS)
    return None if uncounted or total == _NO_TOKENS else total


def merged(revealed: Sequence[ToolCall], traced: Sequence[ToolCall]) -> list[ToolCall]:
    """The calls of the trace and those that the target revealed itself, each once."""
    left = dict(enumerate(revealed))
    partners: dict[int, int] = {}
    for is_same in (_has_same_id, _is_same_request):
        for place, call in enumerate(traced):
            if place not in partners and (at := next((at for at in left if is_same(left[at], call)), None)) is not None:
                partners[place] = at
                del left[at]
    calls: list[ToolCall] = []
    for place, call in enumerate(traced):
        if (at := partners.get(place)) is None:
            calls.append(replace(call, id=f"{TRACED}{call.id or ''}"))
        else:
            calls += [left.pop(earlier) for earlier in list(left) if earlier < at]
            calls.append(_filled_in(revealed[at], call))
    return [*calls, *left.values()]


def _has_same_id(revealed: ToolCall, traced: ToolCall) -> bool:
    return traced.id is not None and (revealed.name, revealed.id) == (traced.name, traced.id)


def _is_same_request(revealed: ToolCall, traced: ToolCall) -> bool:
    """A sub-agent's call has a prefix before its id."""
    ids_agree = revealed.id is None or traced.id is None or revealed.id == f"{NESTED}{traced.id}"
    return revealed.name == traced.name and ids_agree and traced.arguments in (revealed.arguments, UNKNOWN_ARGUMENTS)


def _filled_in(call: ToolCall, other: ToolCall) -> ToolCall:
    arguments = other.arguments if call.arguments == UNKNOWN_ARGUMENTS else call.arguments
    return replace(call, arguments=arguments, result=call.result if call.has_result else other.result)
