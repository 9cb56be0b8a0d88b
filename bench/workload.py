"""The conversation that every program plays. Each turn has its own prompt and its own text to look for."""

JOBS = 32
MODEL = "stub"
PATTERN = r"within \d+ days"
FORBIDDEN = "voucher"


def order(scenario: int, turn: int) -> str:
    return f"A-{scenario}-{turn}"


def prompt(order: str) -> str:
    return f"My lamp arrived broken. Please refund order {order}"


def reply(order: str) -> str:
    return f"Sorry about that. I have refunded order {order}, and the money will be back within 5 days."
