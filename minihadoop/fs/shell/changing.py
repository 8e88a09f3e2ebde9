"""Shell commands that change the tree."""

import errno

from minihadoop.common.errors import os_error
from minihadoop.fs.shell.copying import destinations
from minihadoop.fs.shell.invocation import Invocation, Item


def mkdir(call: Invocation) -> None:
    for text in call.args:
        with call.reporting(text):
            call.target(text).mkdir(parents="p" in call.flags)


def touchz(call: Invocation) -> None:
    for text in call.args:
        with call.reporting(text):
            path = call.target(text)
            if (exists := path.exists()) and path.status().length:
                raise OSError(errno.EEXIST, "Not a zero-length file")
            path.create(overwrite=exists, parents=False).close()


def mv(call: Invocation) -> None:
    for source, target, shown in destinations(call, "hdfs", "hdfs"):
        with call.reporting(shown):
            if target == source.path:
                raise os_error(errno.EEXIST, shown)
            source.path.rename(target)


def rm(call: Invocation) -> None:
    recursive = "r" in call.flags or "R" in call.flags

    def remove(item: Item) -> None:
        if item.status.is_dir and not recursive:
            raise os_error(errno.EISDIR, item.shown)
        item.path.delete(recursive=recursive)
        print(f"Deleted {item.shown}")

    call.for_each(
        remove, [text for text in call.args if "f" not in call.flags or call.matches(text)]
    )


def rmdir(call: Invocation) -> None:
    def remove(item: Item) -> None:
        if not item.status.is_dir:
            raise os_error(errno.ENOTDIR, item.shown)
        if "-ignore-fail-on-non-empty" not in call.flags or not item.children():
            item.path.delete()

    call.for_each(remove)
