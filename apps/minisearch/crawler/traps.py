"""Signs that a server is making up URLs without end."""

import re
from collections import Counter

MAX_DEPTH = 5000
MAX_CALENDAR_DEPTH = 50
MAX_SEGMENTS = 40
MAX_SEGMENT_REPEATS = 3
MAX_PARAMETERS = 30
MAX_PARAMETER_REPEATS = 8

_CALENDAR = re.compile(
    r"[/?&](?:cal|calendar|kalender|calendrier)\b"
    r"|[?&;](?:y|year|month|week|day|date|ym)=-?[0-9]"
    r"|[/=][0-9]{4}[/-][0-9]{1,2}(?:[/-][0-9]{1,2})?/?(?:$|[&?])",
    re.I,
)


def suspicion(url: str, depth: int) -> str | None:
    if depth > MAX_CALENDAR_DEPTH and _CALENDAR.search(url, url.index("/", 8)):
        return f"a likely trap: a calendar, over {MAX_CALENDAR_DEPTH} links deep"
    if depth > MAX_DEPTH:
        return f"a likely trap: over {MAX_DEPTH} links deep"
    path, _, query = url.partition("?")
    if path.count("/") > 2 + MAX_SEGMENT_REPEATS:
        segments = path.split("/")[3:]
        words = [each for each in segments if not each.isdigit()]
        if len(segments) > MAX_SEGMENTS or _most_repeats(words) > MAX_SEGMENT_REPEATS:
            return "a likely trap: its path repeats itself, or is very long"
    if query.count("&") >= MAX_PARAMETER_REPEATS:
        names = [pair.partition("=")[0] for pair in query.split("&")]
        if len(names) > MAX_PARAMETERS or _most_repeats(names) > MAX_PARAMETER_REPEATS:
            return "a likely trap: its query keeps growing"
    return None


def _most_repeats(items: list[str]) -> int:
    return max(Counter(items).values(), default=0)
