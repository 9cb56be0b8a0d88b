"""The built-in checks, and what you need to write your own."""

from cueline.checks.logic import Not
from cueline.checks.numbers import GreaterThan, LessThan
from cueline.checks.semantic import SemanticCondition, SemanticSimilar
from cueline.checks.structure import JsonCheck
from cueline.checks.text import ContainsAll, ContainsAny, Empty, Equals, IsAnyOf, Regex
from cueline.checks.tools import FunctionCall
from cueline.core.checking import Check, Context
from cueline.core.verdict import Outcome, Verdict

Contains = ContainsAll

__all__ = [
    "Check",
    "Contains",
    "ContainsAll",
    "ContainsAny",
    "Context",
    "Empty",
    "Equals",
    "FunctionCall",
    "GreaterThan",
    "IsAnyOf",
    "JsonCheck",
    "LessThan",
    "Not",
    "Outcome",
    "Regex",
    "SemanticCondition",
    "SemanticSimilar",
    "Verdict",
]
