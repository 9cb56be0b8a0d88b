"""Chooses a few combinations of values in which every allowed pair of values occurs."""

from itertools import combinations, product


def pairs_of(case):
    return set(combinations(case.items(), 2))


def allowed_pairs(dimensions, is_allowed):
    return [
        ((one, first), (other, second))
        for one, other in combinations(dimensions, 2)
        for first, second in product(dimensions[one], dimensions[other])
        if is_allowed({one: first, other: second})
    ]


def covering_cases(dimensions, is_allowed):
    """Each case starts from a pair that is still missing, and adds the values that cover the most other pairs.

    `dimensions` maps a name to its values. `is_allowed` also gets cases that are not complete yet.
    A tie goes to the first value, so list the quickest one first.
    """
    wanted = allowed_pairs(dimensions, is_allowed)
    missing = {frozenset(pair) for pair in wanted}
    cases = []
    for pair in wanted:
        if frozenset(pair) not in missing:
            continue
        case = dict(pair)
        for name in [name for name in dimensions if name not in case]:
            values = [value for value in dimensions[name] if is_allowed(case | {name: value})]
            gains = [sum(frozenset((item, (name, value))) in missing for item in case.items()) for value in values]
            case[name] = values[gains.index(max(gains))]
        missing -= set(map(frozenset, pairs_of(case)))
        cases.append({name: case[name] for name in dimensions})
    return cases
