"""Watches a known list of pages, and reports each change within seconds. The design is R-WCMS's.

    watch list -> manager --orders--> log --> agents --> web
                     ^                 |        |
                     +-----visits------+<-------+
                     +--> state, history --> sinks

The `manager` is the command itself. Its `planning` says which agent visits which host and when,
from the times that `estimates` has learned. An `agent` is a service task on a node: its
`collecting` fetches a host's pages, cuts them into `blocks` and publishes `messages`. The manager's
`ledger` turns those into `changes`, which `storage` commits in micro-batches, and `sinks` deliver.

- A host has one order at a time, so it has one owner. What we owe it travels with the order.
- Agents keep nothing. One that restarts says hello, and is given what it had not reported.
- A batch's state, events and log positions are committed together, so each event is stored once.
- Sinks read only the stored history, so a repeated delivery is the same event with the same id.
"""
