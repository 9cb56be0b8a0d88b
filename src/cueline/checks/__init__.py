"""The built-in checks, and what you need to write your own."""

from cueline.checks.activities import Activity
from cueline.checks.budgets import CompletionTokens, FirstToken, Latency, Tokens
from cueline.checks.groups import AllOfChecks, AnyItem, AnyOfChecks, EveryItem
from cueline.checks.length import LenGreaterThan, Length, MaxLength, MinLength
from cueline.checks.logic import Not, NotEmpty
from cueline.checks.numbers import GreaterThan, LessThan
from cueline.checks.regexes import Regex, ReMatch
from cueline.checks.registry import register
from cueline.checks.schemas import JsonSchema
from cueline.checks.semantic import Grounded, SemanticCondition, SemanticSimilar
from cueline.checks.structure import JsonCheck, State
from cueline.checks.text import ContainsAll, ContainsAny, Empty, Equals, IsAnyOf
from cueline.checks.tool_order import FunctionBefore, FunctionOrder
from cueline.checks.tools import FunctionCall
from cueline.core.checking import Check, Context
from cueline.core.verdict import Outcome, Verdict

Contains = ContainsAll

__all__ = [
    "Activity",
    "AllOfChecks",
    "AnyItem",
    "AnyOfChecks",
    "Check",
    "CompletionTokens",
    "Contains",
    "ContainsAll",
    "ContainsAny",
    "Context",
    "Empty",
    "Equals",
    "EveryItem",
    "FirstToken",
    "FunctionBefore",
    "FunctionCall",
    "FunctionOrder",
    "GreaterThan",
    "Grounded",
    "IsAnyOf",
    "JsonCheck",
    "JsonSchema",
    "Latency",
    "LenGreaterThan",
    "Length",
    "LessThan",
    "MaxLength",
    "MinLength",
    "Not",
    "NotEmpty",
    "Outcome",
    "ReMatch",
    "Regex",
    "SemanticCondition",
    "SemanticSimilar",
    "State",
    "Tokens",
    "Verdict",
    "register",
]
