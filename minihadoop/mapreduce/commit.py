"""Makes a job's output appear whole, in one rename, or not at all.

    PARENT/_temporary_JOB/ATTEMPT/...   what each attempt writes
    PARENT/_temporary_JOB/output/       the winners' files, gathered; then renamed to PARENT/OUT

Attempts never create the staging folder, so once it is gone a lingering one can write nothing.
Every step can be repeated after a crash.
"""

import errno
from contextlib import suppress

from minihadoop.fs import Path


class Staging:
    def __init__(self, output: Path, job: str) -> None:
        self._output = output
        self._folder = output.parent / f"_temporary_{job}"
        self._gathered = self._folder / "output"

    def prepare(self) -> None:
        refuse_existing(self._output)
        self._gathered.mkdir()

    def attempt_folder(self, attempt: str) -> Path:
        return self._folder / attempt

    def commit(self, winners: list[str]) -> None:
        if self._gathered.exists() or not (self._output / "_SUCCESS").exists():
            for attempt in winners:
                with suppress(FileNotFoundError):  # it wrote nothing
                    self._gather(self.attempt_folder(attempt))
            (self._gathered / "_SUCCESS").create(overwrite=True, parents=False).close()
            refuse_existing(self._output)
            self._gathered.rename(self._output)
        self.discard()

    def discard(self) -> None:
        while True:
            try:
                return self._folder.delete(recursive=True, missing_ok=True)
            except OSError as error:
                if error.errno != errno.ENOTEMPTY:  # else a dying attempt slipped a file in
                    raise

    def _gather(self, folder: Path) -> None:
        for file in folder.listdir():
            try:
                file.rename(self._gathered / file.name)
            except FileExistsError:
                raise OSError(errno.EEXIST, "Two tasks wrote this file", file.name) from None


def refuse_existing(output: Path) -> None:
    if output.exists():
        reason = "Output directory already exists; remove it or choose another"
        raise OSError(errno.EEXIST, reason, str(output))
