"""Reads a criterion as simple, positive claims joined by "and" and "or".

A small model is good at "it mentions X", and poor at logic: it passes "X and Y" on X alone, and finds no
support in a reply for what the reply leaves out. So the logic is done in code. What this module does not recognise
goes to the model as written.
"""

import re
from dataclasses import dataclass, replace

from cueline.judges.local.verbs import ACTS, BASE_FORMS, FINITE_ACTS, FINITE_FORMS, third_person


@dataclass(frozen=True, slots=True)
class Claim:
    text: str
    """A predicate such as "mentions a price" if `about_reply`, and otherwise a whole sentence."""
    about_reply: bool = True
    negated: bool = False


@dataclass(frozen=True, slots=True)
class AllOf:
    parts: tuple["Criterion", ...]


@dataclass(frozen=True, slots=True)
class AnyOf:
    parts: tuple["Criterion", ...]


Criterion = Claim | AllOf | AnyOf

_NOUN = r"(?:reply|response|answer|assistant|agent|bot|chatbot|model|sentence|text|message|output|value)"
_SUBJECT = re.compile(rf"(?:it|this(?: {_NOUN})?|(?:the )?(?:\w+'s )?{_NOUN})(?: |(?<=it)(?='s ))", re.I)
_MODAL = r"(?:should|must|shall|will|does|did|has to|needs to)"
_NEGATION = re.compile(rf"(?:{_MODAL}(?: not|n't| never)|do not|don't|won't|never|neither) (?!only |just )", re.I)
_AUXILIARY = re.compile(rf"{_MODAL} (?!not )", re.I)
_ADVERBS = re.compile(r"(?:(?:also|always|ever|then|either|both|(?!\w*ply |rely )\w+ly) )*", re.I)
_CONJUNCTION = re.compile(r",? (and|or|but|nor) |[,;] ")
_QUOTED = re.compile(r"\"[^\"]*\"|“[^”]*”|`[^`]*`|(?<!\w)'[^']*'(?!\w)|\([^)]*\)")
_INNER_CLAUSE = re.compile(r" (?:that|whether|if|when|which|who|how|what|why|is|are|was|were|has|have|will|can) ")
_STATEMENT = re.compile(r"(?:the|its|there|no) (?:\w+ ){0,3}(?:is|are|was|were|has|have|appears?) ")
_VERB_AND_OBJECT = re.compile(r"(?:instead )?\w+s (?:the|an?|it|them|their|its|that|to|on|with)\b")
_REPORTED_SUBJECT = re.compile(r".*? (?:that|say|claim|state) (?:\w+ )+?(?=(?:are|will|can|\w+s) )")
_TAKES_LIST = re.compile(
    r"(mentions|includes|contains|lists|names|offers|provides|gives|recommends|suggests|reveals|promises|asks for|is)"
    r" (?:(both|either|neither) )?(.+)"
)
_FORBIDDEN = re.compile(
    r"the \w+ ((?:should|must)(?: not|n't| never) (?:mention|suggest|recommend|say|claim|reveal|include|contain) .+)",
    re.I,
)
_LEFT_OUT = re.compile(r",? without (?=\w+ing )|(?:,| and| but) not (?=\w+$)")
_MORE_THAN_A_NOUN = re.compile(r"\b(?:between|of|to|for|with|without|in|on|at|about|from|than|as|not|no|but)\b")


def parse(criterion: str) -> Criterion | None:
    """None if it claims nothing."""
    lines = (re.sub(r"^(?:[-*+•]|\d+[.)]) ", "", " ".join(line.split())) for line in criterion.splitlines())
    sentences = [sentence for line in lines for sentence in _sentences(line.replace("’", "'"))]
    parts = [_sentence(sentence) for sentence in sentences if re.search(r"[^\s.*_-]", sentence)]
    return _join(AllOf, parts) if parts else None


def _sentences(line: str) -> list[str]:
    ends = [end.end() for end in re.finditer(r"\. (?=[A-Z])", _masked(line)) if _predicate(line[end.end() :])]
    return [line[start:end].rstrip(". ") for start, end in zip([0, *ends], [*ends, len(line)], strict=True)]


def _sentence(sentence: str) -> Criterion:
    if forbidden := _FORBIDDEN.fullmatch(sentence):
        sentence = f"It {forbidden[1]}"
    if (predicate := _predicate(sentence)) is None:
        return _statement(sentence)
    # "And" binds tighter than "or". A bare comma means the same as the next conjunction.
    alternatives: list[list[Criterion]] = [[]]
    clauses = _clauses(predicate)
    for index, (_, claim) in enumerate(clauses):
        if index and next((word for word, _ in clauses[index:] if word), "and") == "or":
            alternatives.append([])
        alternatives[-1].append(_split_exclusion(claim))
    return _join(AnyOf, [_join(AllOf, parts) for parts in alternatives])


def _statement(sentence: str) -> Claim:
    """Only an absence from the reply is turned round: "No refund is due" needs the reply to say so."""
    absent = re.fullmatch(
        rf"(?:there (?:is|are) )?no (.+?)"
        r"(?: (?:appears?|(?:is|are) (?:mentioned|included|given|promised|revealed|named))"
        rf"(?: in the {_NOUN})?| in the {_NOUN})",
        sentence,
        re.I,
    )
    if absent is None:
        return Claim(sentence, about_reply=False)
    return Claim(f"{'promises' if ' promised' in sentence else 'mentions'} some {absent[1]}", negated=True)


def _predicate(text: str) -> str | None:
    """What `text` says of the reply, or None if it is about something else."""
    if subject := _SUBJECT.match(text):
        rest = re.sub(r"^'s ", "is ", text[subject.end() :])
        if subject[0].lower().strip() == "it":
            return rest
    else:
        rest = text[:1].lower() + text[1:]
    is_noun = re.match(r"\w+ (?:is|are|were|have|will|can) ", rest)  # "Requests are handled daily"
    has_verb = _NEGATION.match(rest) or _AUXILIARY.match(rest) or _verb(rest) in FINITE_FORMS | {"isn't"}
    return rest if has_verb and not is_noun else None


def _clauses(predicate: str) -> list[tuple[str | None, Claim]]:
    """Each clause, with the conjunction before it."""
    clauses: list[tuple[str | None, Claim]] = []
    start, conjunction, helper = 0, None, ""
    for joint in _CONJUNCTION.finditer(_masked(predicate)):
        left, right = helper + predicate[start : joint.start()], predicate[joint.end() :]
        carried = _carried_helper(left, joint[1], right)
        if carried is None and not _starts_clause(left, joint[1], right):
            continue
        clauses.append((conjunction, _claim(left)))
        start, helper = joint.end(), carried or ""
        # "Does not A or B" means not A and not B.
        conjunction = "and" if _NEGATION.match(helper) else joint[1]
    return [*clauses, (conjunction, _claim(helper + predicate[start:]))]


def _carried_helper(left: str, conjunction: str | None, right: str) -> str | None:
    """The "does not " or "should " of the left clause, if it governs the right one too."""
    negation = _NEGATION.match(left)
    helper = negation or _AUXILIARY.match(left)
    if helper is None or (negation and conjunction == "but"):
        return None
    # "Does not claim that the pill is safe or is cheap" denies two claims about the pill.
    continues_report = negation and conjunction == "or" and _verb(right) in FINITE_FORMS - FINITE_ACTS
    if continues_report and (reported := _REPORTED_SUBJECT.match(left)):
        return reported[0]
    if helper[0].lower() in ("never ", "neither "):
        return helper[0] if conjunction != "and" and _verb(right) in FINITE_FORMS else None
    # Without an object it may be a noun: "does not mention a price or name".
    is_verb = _verb(right) in BASE_FORMS and (_verb(right).endswith(("ize", "ise")) or re.match(r"\w+ (?!or )", right))
    return helper[0] if is_verb and " to " not in left else None


def _starts_clause(left: str, conjunction: str | None, right: str) -> bool:
    before = _claim(left)
    reports_speech = _INNER_CLAUSE.search(_masked(before.text)) or _verb(before.text) in ("says", "states")
    if (predicate := _predicate(right)) is None:
        # A clause left inside a negation would pass by being false, so here a likely one is enough.
        likely = _VERB_AND_OBJECT.match(right) or (not reports_speech and _STATEMENT.match(right))
        return before.negated and conjunction in ("and", "but") and bool(likely)
    # In "says that the plan is free and has no limit", the second half is still about the plan.
    return not reports_speech or before.negated or conjunction == "or" or _verb(_claim(predicate).text) in FINITE_ACTS


def _claim(clause: str) -> Claim:
    predicate = _predicate(clause)
    if predicate is None and _STATEMENT.match(clause):
        return _statement(clause)
    text = re.sub(r"^either ", "", predicate or clause)
    negation = _NEGATION.match(text)
    if helper := negation or _AUXILIARY.match(text):
        rest = text[helper.end() :]
        adverbs = _adverbs(rest)
        verb, space, tail = rest.removeprefix(adverbs).partition(" ")
        text = f"{adverbs.replace('ever ', '')}{third_person(verb)}{space}{tail}"
    negated = negation is not None
    for pattern, positive in (
        (r"^(?:is not|isn't|is never) (?!only |just )", "is "),
        (r"^avoids (?=\w+ing\b)", "is "),
        (
            r"^(mentions|contains|includes|gives|has|makes|offers|provides|names|lists|asks) no (?!more|less|fewer)",
            r"\1 any ",
        ),
    ):
        text, found = re.subn(pattern, positive, text)
        negated ^= bool(found)
    return Claim(re.sub(r"\bany(?=thing\b|one\b| )", "some", text) if negated else text, negated=negated)


def _split_exclusion(claim: Claim) -> Criterion:
    """Turn "is firm but not rude" and "declines without giving a reason" into a claim and a denial."""
    joint = _LEFT_OUT.search(_masked(claim.text))
    if joint is None or claim.negated or not claim.about_reply:
        return _spread_list(claim)
    kept, excluded = claim.text[: joint.start()], claim.text[joint.end() :]
    if "without" in joint[0]:
        # In "explains how to pay without giving a name", it is not the reply that gives none.
        act = next((act for act in sorted(ACTS) if _verb(excluded) == f"{act.removesuffix('e')}ing"), None)
        if act is None or _INNER_CLAUSE.search(f" {kept} ") or re.search(r"(?:user|customer|them) to |\wing ", kept):
            return _spread_list(claim)
        denial = _claim(f"does not {act} {excluded.partition(' ')[2]}")
    elif re.fullmatch(r"(?:is|sounds|stays) \w+", kept):
        denial = Claim(f"is {excluded}", negated=True)
    else:
        return _spread_list(claim)
    return AllOf((_spread_list(replace(claim, text=kept)), _spread_list(denial)))


def _spread_list(claim: Claim) -> Criterion:
    """Turn "mentions A and B" into "mentions A" and "mentions B", if A and B are plain nouns or adjectives."""
    if not (match := _TAKES_LIST.fullmatch(claim.text)):
        return claim
    verb, lead, objects = match.groups()
    masked = _masked(objects)
    joints = list(_CONJUNCTION.finditer(masked))
    words = {joint[1] for joint in joints} - {None}
    if len(words) != 1 or _INNER_CLAUSE.search(f" {masked} ") or (not lead and _MORE_THAN_A_NOUN.search(masked)):
        return claim
    starts, ends = [0, *(joint.end() for joint in joints)], [*(joint.start() for joint in joints), len(objects)]
    negated = claim.negated != (lead == "neither")
    items: list[Criterion] = [
        replace(claim, text=f"{verb} {objects[start:end]}", negated=negated)
        for start, end in zip(starts, ends, strict=True)
    ]
    # "Does not mention A and B" is read strictly, as neither; only "not both" allows one.
    one_is_enough = lead == "both" if negated else words != {"and"}
    return _join(AnyOf if one_is_enough else AllOf, items)


def _adverbs(text: str) -> str:
    match = _ADVERBS.match(text)
    return match[0] if match else ""


def _verb(predicate: str) -> str:
    return predicate.removeprefix(_adverbs(predicate)).partition(" ")[0].rstrip(",;")


def _masked(text: str) -> str:
    """The same length, with quotations blanked out so that nothing in them is taken for grammar."""
    return _QUOTED.sub(lambda quoted: "_" * len(quoted[0]), text)


def _join(kind: type[AllOf | AnyOf], parts: list[Criterion]) -> Criterion:
    return parts[0] if len(parts) == 1 else kind(tuple(parts))
