"""The built-in checks, and what you need to write your own."""

from cueline.checks.activity.assertions import Activity
from cueline.checks.budgets import CompletionTokens, FirstToken, Latency, Tokens
from cueline.checks.groups import AllOfChecks, AnyItem, AnyOfChecks, EveryItem
from cueline.checks.json.changes import StateChange
from cueline.checks.json.numbers import GreaterThan, LessThan
from cueline.checks.json.schemas import JsonSchema
from cueline.checks.json.structure import JsonCheck, State
from cueline.checks.logic import Not, NotEmpty
from cueline.checks.meaning import Grounded, SemanticCondition, SemanticSimilar
from cueline.checks.registry import register
from cueline.checks.text.length import LenGreaterThan, Length, MaxLength, MinLength
from cueline.checks.text.regexes import Regex, ReMatch
from cueline.checks.text.words import ContainsAll, ContainsAny, Empty, Equals, IsAnyOf
from cueline.checks.tools.calls import FunctionCall
from cueline.checks.tools.order import FunctionBefore, FunctionOrder
from cueline.checks.tools.sets import FunctionSet
from cueline.model.check import Check, Context
from cueline.model.verdict import Outcome, Verdict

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
    "FunctionSet",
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
    "StateChange",
    "Tokens",
    "Verdict",
    "register",
]
