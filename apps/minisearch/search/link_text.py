"""Puts a link's own words back between the words around it, which the index stores apart."""

from minisearch.index.segment import IndexedPage

_MAX_TRIES = 50
_REACH = 250


def link_in_context(source: IndexedPage, url: str) -> str:
    """Finds the link's words in the text of its page, to learn where in `around` they belong."""
    own, around = source.anchors[url]
    if not (own and around):
        return own or around
    words, text, at = around.split(), f"{source.body} {source.rest}".replace("\n", " "), -1
    for _ in range(_MAX_TRIES):
        if (at := text.find(own, at + 1)) < 0:
            break
        before, after = text[max(0, at - _REACH) : at], text[at + len(own) : at + _REACH]
        for cut in range(len(words) + 1):
            left, right = words[:cut], words[cut:]
            fits_left = before.rstrip().endswith("".join(left[-1:]))
            if fits_left and after.lstrip().startswith("".join(right[:1])):
                spaced = " " * before.endswith(" ") + own + " " * after.startswith(" ")
                return (" ".join(left) + spaced + " ".join(right)).strip()
    return f"{own} … {around}"
