"""The `minihadoop` command. Each subcommand is imported only when it is asked for."""

import importlib
import sys

from minihadoop import __version__
from minihadoop.common.cli import listed_examples, run_command
from minihadoop.common.errors import UsageError

COMMANDS = {
    "cluster": ("cluster.commands:main", "start, stop or inspect the cluster"),
    "chaos": ("cluster.chaos:main", "kill, pause, slow or corrupt parts of your own cluster"),
    "doctor": ("cluster.doctor:main", "check hosts for what would keep a cluster from working"),
    "fs": ("fs.shell.main:main", "work with files, like `hadoop fs`"),
    "fsck": ("hdfs.fsck:main", "check the health of files and their blocks"),
    "dfsadmin": ("hdfs.commands:dfsadmin", "report on DataNodes, safe mode, decommissioning"),
    "balancer": ("hdfs.commands:balancer", "even out the DataNodes"),
    "namenode": (
        "cluster.namenode_commands:namenode",
        "format the DFS, or restore it from a checkpoint",
    ),
    "secondarynamenode": ("cluster.namenode_commands:secondarynamenode", "make a checkpoint now"),
    "run": ("mapreduce.commands:run", "run a MapReduce job"),
    "streaming": ("mapreduce.streaming.command:main", "run executables as a job"),
    "job": ("mapreduce.commands:job", "list, inspect or kill jobs, and read their logs"),
    "spark-script": ("spark.submit:locate_script", "print the file to give to spark-submit"),
}
EXAMPLES = [
    "minihadoop cluster start",
    "minihadoop fs -put README.md /readme",
    "minihadoop run wordcount /readme /counts",
    "minihadoop fs -cat '/counts/part-*'",
]


def dispatch(argv: list[str]) -> int:
    name = argv[0] if argv else ""
    if name in ("--version", "version"):
        print(f"minihadoop {__version__}")
        return 0
    if name in ("", "-h", "--help", "help"):
        listing = "\n".join(f"  {name:<19}{about}" for name, (_, about) in COMMANDS.items())
        usage = f"usage: minihadoop COMMAND [--help] ...\n\ncommands:\n{listing}"
        print(usage, listed_examples(EXAMPLES), sep="\n\n", file=sys.stdout if name else sys.stderr)
        return 0 if name else 2
    if name not in COMMANDS:
        raise UsageError(f"there is no command {name!r}; use one of: {', '.join(COMMANDS)}")
    module, _, function = COMMANDS[name][0].partition(":")
    return int(getattr(importlib.import_module(f"minihadoop.{module}"), function)(argv[1:]))


def main() -> None:
    run_command("minihadoop", dispatch)
