"""Files of byte strings, each of which is read on its own by its place."""

import json
import zlib
from collections import OrderedDict
from typing import IO, Any, NamedTuple

from minihadoop import FormatError
from minihadoop.fs import Path, Writer
from minihadoop.mapreduce import Task

_MOST_OPEN = 64


class Place(NamedTuple):
    file: str
    offset: int
    length: int


def squeezed(content: object) -> bytes:
    return zlib.compress(json.dumps(content, ensure_ascii=False).encode(errors="replace"))


class BlobWriter:
    def __init__(self, task: Task, kind: str) -> None:
        """The job's `folder` parameter says where its output will be, below the index's folder."""
        self._task = task
        self._name = f"{kind}-{task.index:05}"
        self._file: Writer | None = None

    def add(self, data: bytes) -> Place:
        self._file = self._file or self._task.create_file(self._name)
        offset = self._file.tell()
        self._file.write(data)
        return Place(f"{self._task.params['folder']}/{self._name}", offset, len(data))


class Blobs:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._files: OrderedDict[str, IO[bytes]] = OrderedDict()

    def read(self, place: Place) -> bytes:
        name, offset, length = place
        if not length:
            return b""
        file = self._files.pop(name, None) or (self._folder / name).open()
        file.seek(offset)
        if len(data := file.read(length)) != length:
            raise FormatError(f"{self._folder / name} is cut short; index again with --rebuild")
        self._files[name] = file
        if len(self._files) > _MOST_OPEN:
            self._files.popitem(last=False)[1].close()
        return data

    def unsqueezed(self, place: Place) -> Any:
        return json.loads(zlib.decompress(self.read(place)))

    def close(self) -> None:
        while self._files:
            self._files.popitem()[1].close()
