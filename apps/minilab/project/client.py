"""What a reducer needs to crawl the generated web.

The web's hosts have no addresses. One server answers for all of them, and is asked as an HTTP proxy
is: with the whole URL in the request. So no request can leave for the real web.
"""

import html
import re
from contextlib import closing
from http.client import HTTPConnection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from minihadoop.mapreduce import Task

REDUCER_HEADER = "X-Reducer"
_HREF = re.compile(r'<a href="([^"]*)"')


def fetch(task: "Task", url: str) -> str | None:
    """Returns the page's HTML, or None if there is no such page."""
    if task.is_map:
        raise ValueError("fetch in reduce: only the shuffle can give a host to a single task")
    if not isinstance(url, str) or not url.startswith("http://"):
        raise ValueError(f"fetch needs a whole URL, such as http://host1.test/, not {url!r}")
    address, port = task.params["web"]
    with closing(HTTPConnection(address, port, timeout=30)) as connection:
        try:
            connection.connect()
        except OSError as error:
            raise ConnectionError(
                f"this node cannot reach the generated web at {address} ({error}); give "
                "`minilab project crawl --listen` an address of your machine that the nodes reach"
            ) from None
        connection.request("GET", url, headers={REDUCER_HEADER: str(task.index)})
        response = connection.getresponse()
        return response.read().decode() if response.status == 200 else None


def links_in(page: str) -> list[str]:
    """Returns the target of each link as the page writes it: perhaps relative, or repeated."""
    return [html.unescape(target) for target in _HREF.findall(page)]
