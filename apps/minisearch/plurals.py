"""Puts a number before a noun, in a message."""


def number_of(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count} {noun}s"
