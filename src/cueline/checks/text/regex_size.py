"""Refuses a regular expression that would exhaust memory while it is compiled, where no timeout applies."""

import re

_MOST_PARTS = 100_000
_PART = re.compile(r"\\.|\[(?:\\.|[^\]\\])*+\]|\{([0-9]+)(?:,[0-9]*)?\}|.", re.S)


def refuse_huge_repeats(pattern: str) -> None:
    """`regex` writes out each required repeat, so `(a{2000}){2000}` takes over a gigabyte. Raises `ValueError`."""
    if "{" not in pattern:
        return
    open_groups, last = [0], 0
    for part in _PART.finditer(pattern):
        if part[1]:
            copies = max(int(part[1].lstrip("0")[:9] or 0), 1)
            open_groups[-1] += last * (copies - 1)
            last *= copies
        elif part[0] == "(":
            open_groups.append(last := 0)
        else:
            last = open_groups.pop() if part[0] == ")" and len(open_groups) > 1 else 1
            open_groups[-1] += last
        if part[1] and open_groups[-1] > _MOST_PARTS:
            raise ValueError(
                f"the counts in this regular expression multiply to more than {_MOST_PARTS:,}. "
                "Lower them, or check the length instead."
            )
