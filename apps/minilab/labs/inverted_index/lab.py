"""The oracle looks for each word in every file."""

from collections.abc import Iterator
from random import Random
from typing import Any

from minilab import Case, Pairs, random_text, run_job


def cases(rng: Random) -> Iterator[Case]:
    for name, count, lines in ("three short pages", 3, 4), ("eight longer pages", 8, 40):
        texts = {
            f"{letter}.txt": random_text(rng, lines).capitalize() for letter in "abcdefgh"[:count]
        }
        expected = {
            word: ",".join(page for page, text in texts.items() if word in text.lower().split())
            for word in sorted(set(" ".join(texts.values()).lower().split()))
        }
        yield Case(name, expected, {f"pages/{page}": text for page, text in texts.items()})


def run(solution: Any) -> Pairs:
    return run_job(solution.InvertedIndex, "pages", "out")[0]


def hint(case: Case, key: str, got: Any) -> str:
    if len(names := (got or "").split(",")) > len(set(names)):
        return "A word that is in a file twice reaches reduce twice; list each file once."
    if "/" in names[0]:
        return "input_file is a whole URI; keep what follows its last slash."
    return "Words are in lower case, and names are sorted and joined by commas."
