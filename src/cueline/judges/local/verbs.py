"""Just enough English grammar to find where a criterion's clauses begin. No reply is ever matched against it."""

import re

_IRREGULAR = {"be": "is", "have": "has"}


def third_person(verb: str) -> str:
    """`mention` becomes `mentions`, and `mentions` stays."""
    if verb in _IRREGULAR:
        return _IRREGULAR[verb]
    if re.search(r"(ss|sh|ch|x|z|o|cus)$", verb):
        return f"{verb}es"
    if re.search(r"[^aeiou]y$", verb):
        return f"{verb[:-1]}ies"
    return verb if verb.endswith("s") else f"{verb}s"


_ACTS = """
    accept acknowledge admit advise agree answer apologise apologize approve ask assure avoid blame cite claim clarify
    confirm congratulate decline deny describe direct disclose discuss encourage explain express give greet imply
    indicate inform insult invite list mention name offer promise propose provide quote reassure recommend refer refuse
    reject remind repeat reply request respond reveal say share show state suggest summarise summarize tell thank warn
    address attribute compare convey emphasise emphasize enquire guarantee highlight identify inquire instruct
    introduce note praise redirect report specify urge
"""
_STATES = "be contain end have include remain seem sound start stay use"

ACTS = frozenset(_ACTS.split())
"""What a speaker does."""
STATES = frozenset(_STATES.split())
"""Said as often of the thing that a reply talks about as of the reply."""
BASE_FORMS = ACTS | STATES
FINITE_ACTS = frozenset(map(third_person, ACTS))
FINITE_FORMS = frozenset(map(third_person, BASE_FORMS))
