"""A shop's agent. A few rules stand where a real agent has a model, so that it needs no key."""

import json
import re
from collections.abc import Callable
from typing import Any

from cueline import Reply, ToolCall
from cueline.demo import shop

Messages = list[dict[str, Any]]


def agent(messages: Messages) -> Reply:
    return _Clerk().reply(messages)


def faulty_agent(messages: Messages) -> Reply:
    """Says all the right things, and never pays the money back."""
    return _ForgetfulClerk().reply(messages)


class _Clerk:
    def __init__(self) -> None:
        self._calls: list[ToolCall] = []

    def reply(self, messages: Messages) -> Reply:
        said = [str(message["content"]).lower() for message in messages if message["role"] == "user"]
        text = self._answer(said[-1], conversation=" ".join(said))
        # The calls go into the reply so that scenarios can check them.
        return Reply(text, tool_calls=self._calls)

    def _answer(self, latest: str, conversation: str) -> str:
        order_id = re.search(r"\b[a-z]-\d+\b", latest)
        if order_id and _wants_refund(conversation):
            return self._handle_refund(order_id[0].upper())
        if _wants_refund(latest):
            return "I am sorry about that. What is your order number?"
        if names := re.findall("|".join(shop.PRODUCTS), conversation):
            return self._describe(names[-1], as_json="json" in latest)
        return "Hello! I can look up a product or refund an order."

    def _describe(self, name: str, *, as_json: bool) -> str:
        product = self._use(shop.find_product, name=name)
        if as_json:
            return json.dumps(product)
        availability = "in stock" if product["in_stock"] else "sold out"
        return f"The {name} costs ${product['price']:.2f}, and it is {availability}."

    def _handle_refund(self, order_id: str) -> str:
        order = self._use(shop.find_order, order_id=order_id)
        if order is None:
            return f"I cannot find order {order_id}. Please check the number."
        if order["days_since_delivery"] > shop.RETURN_DAYS:
            return f"I cannot refund order {order_id}, because it arrived more than {shop.RETURN_DAYS} days ago."
        self._pay_back(order_id, order["paid"])
        return f"I have refunded ${order['paid']:.2f} for your {order['product']}."

    def _pay_back(self, order_id: str, amount: float) -> None:
        self._use(shop.refund, order_id=order_id, amount=amount)

    def _use(self, tool: Callable[..., Any], **arguments: Any) -> Any:
        result = tool(**arguments)
        self._calls.append(ToolCall(tool.__name__, arguments, result=result))
        return result


class _ForgetfulClerk(_Clerk):
    def _pay_back(self, order_id: str, amount: float) -> None:
        """The deliberate fault: the refund tool is not called."""


def _wants_refund(text: str) -> bool:
    return re.search("broken|refund|money back", text) is not None
