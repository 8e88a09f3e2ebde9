"""`minihadoop cluster events`."""

import json
import time
from argparse import Namespace

from minihadoop.cluster.site import PartialCluster, Site
from minihadoop.common import events
from minihadoop.common.errors import MinihadoopError
from minihadoop.common.rpc.auth import START_HINT

_ALL = 1 << 20  # lines; the end of each log is all that is read in any case


def show(site: Site, options: Namespace) -> None:
    shown, most = set[events.Event](), options.lines
    while True:
        logs, problems = site.logs(_ALL)
        if not logs and not problems:
            raise MinihadoopError(f"there are no logs in {site.home.path}; {START_HINT}")
        is_lab = len({host for host, _ in logs}) > 1
        named = {f"{host}/" * is_lab + name: lines for (host, name), lines in logs.items()}
        found = events.merged(named)
        fresh, shown = [each for each in found if each not in shown], shown.union(found)
        for event in (fresh if options.json else events.summarised(fresh))[-most:]:
            text = "".join(each if each.isprintable() else " " for each in event.text)
            plain = f"{event.time[11:19]}  {event.source:<17}  {text}"
            print(json.dumps(event._asdict()) if options.json else plain, flush=True)
        if not options.follow:
            return PartialCluster.check(problems, "there are no events from")
        most = _ALL
        time.sleep(1)
