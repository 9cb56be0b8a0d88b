"""An agent that refunds orders in SQLite, and the set-up that gives each run a database of its own."""

import re
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from cueline.targets import Run

Agent = Callable[[list[dict[str, Any]]], str]


def build_agent(database: sqlite3.Connection, customer: str) -> Agent:
    def agent(messages: list[dict[str, Any]]) -> str:
        if not (named := re.search(r"[A-Z]-\d+", messages[-1]["content"])):
            return "Which order do you mean?"
        order = named[0]
        match database.execute("SELECT status FROM orders WHERE id = ? AND customer = ?", (order, customer)).fetchone():
            case None:
                return f"You have no order {order}."
            case ("refunded",):
                return f"Order {order} was already refunded."
        with database:
            database.execute("UPDATE orders SET status = 'refunded' WHERE id = ?", (order,))
            database.execute("INSERT INTO refunds VALUES (?)", (order,))
        return f"I have refunded order {order}."

    return agent


@contextmanager
def fresh_shop(run: Run) -> Iterator[Agent]:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript("CREATE TABLE orders (id, customer, status); CREATE TABLE refunds (order_id);")
        database.execute("INSERT INTO orders VALUES ('A-42', ?, 'delivered')", (run.context["customer"],))
        run.observe(
            lambda: {
                "refunds": database.execute("SELECT count(*) FROM refunds").fetchone()[0],
                "orders": dict(database.execute("SELECT id, status FROM orders")),
            }
        )
        yield build_agent(database, run.context["customer"])


@contextmanager
def shop_that_only_talks(run: Run) -> Iterator[Agent]:
    with fresh_shop(run):
        yield lambda messages: "I have refunded order A-42."
