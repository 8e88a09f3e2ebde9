"""`minihadoop namenode` and `secondarynamenode`: formatting, checkpoints and restoring."""

import os
import time

from minihadoop.cluster.slots import Slot
from minihadoop.common.cli import CommandParser
from minihadoop.common.config import Config
from minihadoop.common.errors import MinihadoopError, Unreachable
from minihadoop.common.home import Home
from minihadoop.common.rpc.auth import START_HINT
from minihadoop.common.rpc.client import Channel, cluster_key
from minihadoop.common.rpc.sockets import Peer
from minihadoop.hdfs.namenode import edits
from minihadoop.hdfs.namenode.storage import Storage
from minihadoop.hdfs.protocol import SecondaryProtocol

_STAMPS_SKIPPED = 1 << 32  # more than the lost NameNode can have given out since its checkpoint
_SLOW_CALL = 600


def namenode(argv: list[str]) -> int:
    parser = CommandParser(
        prog="minihadoop namenode", description="Replace the state of a NameNode that is stopped."
    )
    action = parser.add_mutually_exclusive_group(required=True).add_argument
    action("-format", action="store_true", help="start a new, empty file system")
    action("-importCheckpoint", action="store_true", help="restore the SecondaryNameNode's copy")
    parser.add_argument(
        "-force", action="store_true", help="even if there is data; it is set aside"
    )
    options, home = parser.parse_args(argv), Home(Home.default_path())
    home.create()
    slot = Slot(home, "namenode")
    with home.exclusively():
        if slot.pid():
            raise MinihadoopError("the NameNode is running; run `minihadoop cluster stop` first")
        os.makedirs(slot.folder, exist_ok=True)
        if options.format:
            _format(Storage(slot.folder), home, force=options.force)
        else:
            _restore(Storage(slot.folder), home, force=options.force)
    return 0


def secondarynamenode(argv: list[str]) -> int:
    parser = CommandParser(prog="minihadoop secondarynamenode")
    parser.add_argument(
        "-checkpoint",
        nargs="?",
        const="force",
        choices=["force"],
        required=True,
        help="make one now",
    )
    parser.parse_args(argv)
    slot = Slot(Home(Home.default_path()), "secondarynamenode")
    if not slot.pid():
        raise Unreachable(f"no SecondaryNameNode is running; {START_HINT}")
    peer = Peer("SecondaryNameNode", slot.record()["address"], cluster_key(Config.load()))
    with Channel(peer, _SLOW_CALL) as channel:
        print(f"Checkpoint made as of edit {channel.call(SecondaryProtocol.checkpoint)}")
    return 0


def _format(storage: Storage, home: Home, *, force: bool) -> None:
    if not force and (home.has_dfs_state() or not storage.is_blank()):
        raise MinihadoopError(
            f"{home.path} already has a file system; give -force to replace it with an empty one"
        )
    _set_aside(storage)
    storage.format()
    print("Formatted. DataNodes that hold blocks of the old file system will refuse to join.")


def _restore(storage: Storage, home: Home, *, force: bool) -> None:
    copy = Storage(Slot(home, "secondarynamenode").folder)
    if not copy.is_formatted():
        raise MinihadoopError(f"there is no checkpoint in {copy.folder}")
    if not force and not storage.is_blank():
        raise MinihadoopError(
            f"{storage.folder} is not empty; give -force to set it aside and use the checkpoint"
        )
    namespace = copy.load()
    made = os.path.getmtime(copy.path("fsimage", copy.txids("fsimage")[-1]))
    namespace.apply(edits.UseStamp(namespace.last_stamp + _STAMPS_SKIPPED))
    _set_aside(storage)
    storage.save_image(namespace)
    storage.join(copy.cluster_id())
    print(
        f"Restored the checkpoint of {time.strftime('%Y-%m-%d %H:%M:%S', time.localtime(made))}. "
        "Every later change is lost:\n"
        "- newer files are gone, and their blocks will be deleted when the cluster starts;\n"
        "- appends and renames are undone;\n"
        "- files deleted since are back without their blocks (`minihadoop fsck / -delete`)."
    )


def _set_aside(storage: Storage) -> None:
    if not storage.is_blank():
        print(f"The NameNode's former state is kept in {storage.set_aside()}")
