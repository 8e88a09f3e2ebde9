"""The texts of real manual pages, and edits to them."""

from minisearch.fetch.response import Response
from minisearch.parse.document import parse
from tests.support.outside import manual


def texts(package, count):
    files = sorted(manual(package).rglob("*.html"))
    pages = (
        parse("http://h.test/", file.read_bytes(), Response("", 200, "", ()), "", {})
        for file in files
    )
    return [page.content for page in pages if 200 < page.content.count(" ") < 3000][:count]


def edited(text, share, rng):
    words = text.split()
    for at in rng.sample(range(len(words)), round(share * len(words))):
        words[at] = f"edit{rng.randrange(10**6)}"
    return " ".join(words)


def shingles(text):
    words = text.lower().split()
    return {" ".join(words[at : at + 5]) for at in range(max(1, len(words) - 4))}


def jaccard(one, other):
    return len(one & other) / len(one | other)
