"""Hadoop, rebuilt to be read: a distributed file system and MapReduce over ZeroMQ.

The public API is what this package and its `fs`, `mapreduce`, `cluster`, `log` and `pages` list in
`__all__`. Every other module may change between releases.
"""

from minihadoop.common.cli import CommandParser, run_command
from minihadoop.common.config import Config
from minihadoop.common.errors import FormatError, MinihadoopError, ProgramError, UsageError
from minihadoop.common.progress import ProgressLine

__version__ = "0.1.0"

__all__ = [
    "CommandParser",
    "Config",
    "FormatError",
    "MinihadoopError",
    "ProgramError",
    "ProgressLine",
    "UsageError",
    "run_command",
]
