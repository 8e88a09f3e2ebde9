"""The oracle is SQLite."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from random import Random
from typing import Any

from minihadoop.mapreduce import Job
from minilab import Case, Pairs, run_job

_GROUPS = "Join has a group method"
_JOIN = "SELECT name, item FROM customers JOIN orders USING (id) ORDER BY name, day"


def cases(rng: Random) -> Iterator[Case]:
    for name, count, days in ("a week", 4, 8), ("a year, and unknown customers", 25, 365):
        customers = [(id, f"customer{id}") for id in range(count)]
        orders = [
            (id, day, rng.choice(["tea", "rice", "salt", "oil", "jam", "figs"]))
            for id in range(1, count + 3 * (days > 8))
            for day in rng.sample(range(days), rng.randrange(1, 7))
        ]
        rng.shuffle(orders)
        items = defaultdict(list)
        with closing(sqlite3.connect(":memory:")) as db:
            db.executescript(
                "CREATE TABLE customers (id, name); CREATE TABLE orders (id, day, item)"
            )
            db.executemany("INSERT INTO customers VALUES (?, ?)", customers)
            db.executemany("INSERT INTO orders VALUES (?, ?, ?)", orders)
            for customer, item in db.execute(_JOIN):
                items[customer].append(item)
        files = {"tables/customers.txt": _lines(customers), "tables/orders.txt": _lines(orders)}
        expected: dict[str, Any] = {customer: ",".join(each) for customer, each in items.items()}
        yield Case(name, {_GROUPS: True} | expected, files)


def _lines(rows: list[Any]) -> str:
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def run(solution: Any) -> Pairs:
    yield from run_job(solution.Join, "tables", "out")[0]
    yield _GROUPS, solution.Join.group is not Job.group


def hint(case: Case, key: str, got: Any) -> str:
    if key == _GROUPS:
        return "Put the day in the key, and let group() give the id, so that reduce need not sort."
    if key not in case.expected:
        return "Leave out customers with no orders, and orders with no customer."
    if sorted((got or "").split(",")) == sorted(case.expected[key].split(",")):
        return "The items are right but their order is not. As text, '10' sorts before '9'."
    if "[" in (got or ""):
        return "Join the items with commas, into one string."
    return "The name must reach reduce first, in the same group as the orders."
