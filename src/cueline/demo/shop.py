"""The shop's data, and the tools that its agent may call."""

from typing import Any

RETURN_DAYS = 30
PRODUCTS = {
    "lamp": {"price": 39.0, "stock": 4},
    "mug": {"price": 12.5, "stock": 27},
    "kettle": {"price": 54.0, "stock": 0},
}
_ORDERS: dict[str, dict[str, Any]] = {
    "A-42": {"product": "lamp", "paid": 39.0, "days_since_delivery": 2},
    "B-7": {"product": "mug", "paid": 12.5, "days_since_delivery": 95},
}


def find_product(name: str) -> dict[str, Any]:
    product = PRODUCTS[name]
    return {"name": name, "price": product["price"], "in_stock": product["stock"] > 0}


def find_order(order_id: str) -> dict[str, Any] | None:
    return _ORDERS.get(order_id)


def refund(order_id: str, amount: float) -> dict[str, Any]:
    if not 0 < amount <= _ORDERS[order_id]["paid"]:
        raise ValueError(f"cannot refund {amount} on order {order_id}")
    return {"receipt": f"R-{order_id}", "amount": amount}
