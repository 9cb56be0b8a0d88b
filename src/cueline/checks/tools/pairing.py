"""Pairs expectations with calls, where the verdict on a pair may be undecided."""

from collections.abc import Callable, Sequence

from cueline.model.verdict import Outcome, Verdict, all_of, warnings_of

Table = Sequence[Sequence[Verdict]]
"""A row for each expectation, and in it a verdict for each call."""
Pairs = dict[int, int]
"""The call given to each expectation that got one."""
Pairing = Callable[[Sequence[Sequence[int]]], Pairs]
"""Chooses pairs, given the calls that each expectation could take."""


def one_to_one(candidates: Sequence[Sequence[int]]) -> Pairs:
    """A largest matching, by augmenting paths: an expectation gives up its call if it can take another."""
    holders: dict[int, int] = {}

    def place(row: int, tried: set[int]) -> bool:
        # Free calls come first, which keeps the recursion shallow when many expectations are alike.
        for call in sorted(candidates[row], key=holders.__contains__):
            if call not in tried:
                tried.add(call)
                if call not in holders or place(holders[call], tried):
                    holders[call] = row
                    return True
        return False

    for row in range(len(candidates)):
        place(row, set())
    return {row: call for call, row in holders.items()}


def in_order(candidates: Sequence[Sequence[int]]) -> Pairs:
    """The earliest call for each expectation leaves the most for the rest, so here first fit is exact."""
    pairs: Pairs = {}
    for row, calls in enumerate(candidates):
        if not (later := [call for call in calls if call > pairs.get(row - 1, -1)]):
            break
        pairs[row] = later[0]
    return pairs


def pair_up(table: Table, pairing: Pairing, failure: Callable[[Pairs], str]) -> Verdict:
    """The verdict of the best pairing that covers every expectation. Without one, `failure` words what is left."""
    for floor in (Outcome.PASSED, Outcome.UNSURE, Outcome.ERROR):
        pairs = pairing([[call for call, each in enumerate(row) if each.outcome.rank >= floor.rank] for row in table])
        if len(pairs) == len(table):
            return all_of([table[row][call] for row, call in sorted(pairs.items())])
    near = pairing([[call for call, each in enumerate(row) if each.passed or each.warnings] for row in table])
    warnings = warnings_of(table[row][call] for row, call in near.items()) if len(near) == len(table) else ()
    return Verdict(Outcome.FAILED, failure(pairs), warnings=warnings)
