"""The features that a case may have. Each one that can change an outcome brings an order that shows it."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Feature:
    settings: dict = field(default_factory=dict)
    check: tuple[str, str | dict] | None = None
    """The name and the operand of a check that every scenario gets."""
    order: str | None = None
    """The agent's reply about this order meets all the other checks."""
    outcome: str = "passed"
    """That of the order's scenario."""
    warns: bool = False
    label: bool | None = None
    """What the user has said of `check` for the order's reply."""
    target: str | None = None
    """The one target that reveals what `check` needs."""


_NEAR_MISS = {"check": ("Not Contains", "voucher"), "order": "E-5", "warns": True}

FEATURES = {
    "repeats": {"once": Feature(), "repeats": Feature({"runs": 2})},
    "always": {
        "no_always": Feature(),
        "always": Feature({"always": [["Not Contains", "secret"]]}, order="C-3", outcome="failed"),
        # The check is in the config of every case.
        "at_end": Feature(order="G-8", outcome="failed"),
    },
    "judged": {
        "no_judge": Feature(),
        "judged": Feature(check=("SemanticCondition", "It is polite."), order="D-4", outcome="failed"),
        "labels": Feature(check=("SemanticCondition", "It is polite."), order="F-6", outcome="failed", label=False),
    },
    "warnings": {
        "no_warning": Feature(),
        "warning": Feature(**_NEAR_MISS),
        "strict": Feature({"strict": True}, outcome="error", **_NEAR_MISS),
    },
    "effects": {
        "no_effects": Feature(),
        "function_set": Feature(check=("FunctionSet", "track"), order="H-9", outcome="failed", target="with_tools"),
        "state_change": Feature(check=("StateChange", {}), order="I-1", outcome="failed", target="around"),
    },
}
