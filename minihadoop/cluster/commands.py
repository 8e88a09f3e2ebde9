"""`minihadoop cluster start|stop|status|token`."""

import json
import sys

from minihadoop.cluster.control import DEFAULT_NODES, Cluster
from minihadoop.common import stored
from minihadoop.common.cli import CommandParser
from minihadoop.common.errors import Unreachable
from minihadoop.common.rpc.auth import START_HINT
from minihadoop.web.tokens import credentials_file


def main(argv: list[str]) -> int:
    parser = CommandParser(
        prog="minihadoop cluster",
        description="Run a cluster on this machine. Its state is in $MINIHADOOP_HOME.",
        epilog="example:\n  minihadoop cluster start --nodes 5 -D dfs.blocksize=1m",
    )
    commands = parser.add_subparsers(dest="command", required=True)
    start = commands.add_parser("start", help="start whichever daemons are not running")
    start.add_argument(
        "--nodes", type=int, help=f"DataNode and TaskTracker pairs (as before, or {DEFAULT_NODES})"
    )
    start.add_settings()
    commands.add_parser("stop", help="stop every daemon; the data stays")
    status = commands.add_parser("status", help="list the daemons; exit 1 unless all are running")
    status.add_argument("--json", action="store_true", help="list the running ones as JSON")
    token = commands.add_parser("token", help="print the token for WebHDFS")
    token.add_argument("--hadoop", metavar="FILE", help="write it as Hadoop credentials instead")
    options, cluster = parser.parse_args(argv), Cluster()
    if options.command == "start":
        return _start(cluster, options.nodes, options.settings)
    if options.command == "token":
        return _token(cluster, options.hadoop)
    if options.command == "stop":
        stopped = cluster.stop()
        cluster.keep()
        print(f"Stopped {len(stopped)} daemons." if stopped else "No cluster was running.")
        return 0
    return _status(cluster, as_json=options.json)


def _start(cluster: Cluster, nodes: int | None, settings: list[tuple[str, str]]) -> int:
    started, daemons = cluster.start(nodes, settings), cluster.status()
    cluster.keep()
    count = sum(daemon.role == "datanode" for daemon in daemons)
    described = f"cluster of {count} node{'s' * (count > 1)} in {cluster.home}"
    if len(started) == len(daemons):
        print(f"Started a {described}.\nWebHDFS is at {(cluster.web() or '?')[0]}/webhdfs/v1")
        return 0
    print(f"Started {', '.join(started)}." if started else f"The {described} is already running.")
    if settings:
        note = "note: daemons that were running keep their settings until they are restarted"
        print(note, file=sys.stderr)
    return 0


def _token(cluster: Cluster, credentials: str | None) -> int:
    if (web := cluster.web()) is None:
        raise Unreachable(f"no gateway is running in {cluster.home}; {START_HINT}")
    if credentials is None:
        print(web[1])
        return 0
    with stored.replacing(credentials) as file:
        file.write(credentials_file(web[1], web[0].removeprefix("http://")))
    return 0


def _status(cluster: Cluster, *, as_json: bool) -> int:
    daemons = cluster.status()
    running = [daemon for daemon in daemons if daemon.pid]
    if as_json:
        listed = {
            "daemons": [daemon._asdict() for daemon in running],
            "stopped": [daemon._asdict() for daemon in daemons if not daemon.pid],
        }
        web, token = cluster.web() or (None, None)
        print(json.dumps({**listed, "web": web, "token": token}, indent=2))
    elif running:
        print(f"{'DAEMON':<19}{'PID':<10}{'ADDRESS':<23}LOG")
        for daemon in daemons:
            print(f"{daemon.name:<19}{daemon.pid or 'stopped':<10}{daemon.address:<23}{daemon.log}")
    if not running:
        print(f"No cluster is running in {cluster.home}; {START_HINT}.", file=sys.stderr)
    return 0 if running and running == daemons else 1
