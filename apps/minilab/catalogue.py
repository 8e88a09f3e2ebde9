"""Finds the built-in labs and those in `$MINILAB_PATH`, varies their tasks, and copies one for a
student."""

import functools
import importlib.util
import json
import os
import random
import re
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from minihadoop import MinihadoopError, ProgramError, UsageError, read_text
from minilab.kit import Case

SOLUTION, MARKER = "solution.py", "lab.txt"
_LAB_FILES = ("handout.md", "starter.py", "lab.py")
_SECONDS = 30  # This is the time limit for a case, unless the lab or the command sets another.


class Lab(NamedTuple):
    folder: Path
    variant: int = 0  # This is the seed of the task. Variant 0 is the lab's `TASK`.

    @property
    def name(self) -> str:
        return self.folder.name.replace("_", "-")

    @property
    def title(self) -> str:
        heading = read_text(self.folder / "handout.md").strip().partition("\n")[0]
        return heading.lstrip("# ")

    @property
    def seconds(self) -> float:
        return float(getattr(self.load(), "SECONDS", _SECONDS))

    @property
    def is_simulated(self) -> bool:
        """True for a systems lab, whose `run` is a method of its `Trial`."""
        return hasattr(getattr(self.load().run, "__self__", None), "referee")

    def load(self) -> ModuleType:
        if missing := [part for part in _LAB_FILES if not (self.folder / part).exists()]:
            raise MinihadoopError(f"the lab in {self.folder} has no {missing[0]}")
        if str(self.folder) not in sys.path:
            sys.path.append(str(self.folder))  # This lets `lab.py` import modules beside it.
        with self._as_lab_error():
            module = load_file(self.folder / "lab.py", "_lab")
        if missing := [name for name in ("cases", "run") if not hasattr(module, name)]:
            raise MinihadoopError(f"{self.folder}/lab.py defines no {missing[0]}()")
        return module

    def task(self) -> dict[str, Any]:
        """The values that the handout, the starter and the cases have in this variant."""
        module = self.load()
        if not self.variant:
            return dict(getattr(module, "TASK", {}))
        if not hasattr(module, "vary"):
            raise UsageError(f"the lab {self.name} has no variants")
        with self._as_lab_error():
            return dict(module.vary(random.Random(f"{self.name} {self.variant}")))

    def fill(self, text: bytes) -> bytes:
        """Replaces each `{{name}}` with its value in the task. A starter writes a number as
        `int("{{name}}")`, to be valid Python, and the student sees only the number."""
        if b"{{" in text:
            for name, value in self.task().items():
                field = b"{{%s}}" % name.encode()
                if type(value) in (int, float):
                    call = b'%s("%s")' % (type(value).__name__.encode(), field)
                    text = re.sub(rb"\b" + re.escape(call), field, text)
                text = text.replace(field, str(value).encode())
        return text

    def cases(self, seed: int) -> list[Case]:
        hidden = (file for file in _in_every_lab("hidden.py") if Lab(file.parent).name == self.name)
        return self._cases(seed, *hidden)

    @functools.lru_cache(maxsize=1)  # noqa: B019 (A whole class is graded on the same cases.)
    def _cases(self, seed: int, *hidden: Path) -> list[Case]:
        make, task, rng = self.load().cases, self.task(), random.Random(seed)
        with self._as_lab_error(*(file.parent for file in hidden)):
            cases = list(make(rng, **task))
            for file in hidden:
                more = load_file(file, "_hidden").cases(rng, **task)
                cases += (case._replace(hidden=True) for case in more)
            cases = [
                case._replace(expected={str(key): value for key, value in case.expected.items()})
                for case in cases
            ]
        if not cases:
            raise MinihadoopError(f"the lab in {self.folder} has no cases")
        return cases

    def hint(self, case: Case, key: str, got: object) -> str:
        """A hint that fails on one student's answer must not stop the grading of the others."""
        try:
            return str(getattr(self.load(), "hint", lambda *_: "")(case, key, got) or "")
        except Exception as error:
            return f"(the lab's hint failed: {error!r:.100})"

    @contextmanager
    def _as_lab_error(self, *others: Path) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise ProgramError(
                f"the lab itself failed:\n{traceback_within(error, self.folder, *others)}"
            ) from None

    def starter_files(self) -> dict[Path, Path]:
        """Maps each place in a student's folder to the file of the lab that is copied there."""
        more = self.folder / "starter"
        return {Path(SOLUTION): self.folder / "starter.py"} | {
            file.relative_to(more): file
            for file in sorted(more.rglob("*"))
            if file.is_file() and "__pycache__" not in file.parts
        }

    def create_workspace(self, target: Path) -> None:
        """Writes the handout, the starter and the first open case's data. It overwrites nothing."""
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise MinihadoopError(f"{target} exists and is not empty; name another folder")
        write_files(self._data(), target / "data")
        copies = self.starter_files() | {Path("README.md"): self.folder / "handout.md"}
        for place, file in copies.items():
            (copy := target / place).parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(self.fill(file.read_bytes()))
            copy.chmod(copy.stat().st_mode | file.stat().st_mode & 0o111)  # A script stays one.
        variant = f" variant {self.variant}" if self.variant else ""
        (target / MARKER).write_text(f"{self.name}{variant}\n")

    def _data(self) -> dict[str, str]:
        if self.is_simulated:  # Its cases are only seeds.
            return {}
        first = next((case for case in self.cases(0) if not case.hidden), Case("none", {}))
        answers = "".join(
            f"{key}\t{value}\n" for key, value in first.expected.items() if value is not True
        )
        params = {"params.json": json.dumps(first.params)} if first.params else {}
        return first.files | {"expected.txt": answers} | params


def _in_every_lab(name: str) -> list[Path]:
    """The files of this name, those of the built-in labs first."""
    roots = [Path(each) for each in os.environ.get("MINILAB_PATH", "").split(os.pathsep) if each]
    if missing := [root for root in roots if not root.is_dir()]:
        raise UsageError(f"$MINILAB_PATH names {missing[0]}, which is not a folder")
    return [
        file
        for root in (Path(__file__).with_name("labs"), *reversed(roots))
        for file in sorted(root.absolute().glob(f"*/{name}"))
    ]


def labs() -> dict[str, Lab]:
    """An instructor's lab hides a built-in lab that has the same name."""
    return {lab.name: lab for lab in (Lab(file.parent) for file in _in_every_lab("handout.md"))}


def find(name: str, variant: int = 0) -> Lab:
    if (lab := labs().get(name.replace("_", "-"))) is None:
        raise UsageError(f"there is no lab {name!r:.60}; use one of: {', '.join(labs())}")
    return lab._replace(variant=variant)


def lab_of(submission: Path) -> Lab:
    if not submission.is_dir():
        raise MinihadoopError("it is not a folder")
    if not (marker := submission / MARKER).is_file():
        raise MinihadoopError(f"it has no {MARKER} to say which lab it is; give --lab")
    text = read_text(marker).strip()
    if varied := re.fullmatch(r"(.+) variant ([0-9]{1,100})", text):
        return find(varied[1], int(varied[2]))
    return find(text)


def load_file(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def traceback_within(error: BaseException, *folders: Path) -> str:
    """Formats only the frames that are in one folder: the first of these that has any."""
    report = traceback.TracebackException.from_exception(error)
    frames = (
        [f for f in report.stack if Path(f.filename).is_relative_to(each)] for each in folders
    )
    report.stack = traceback.StackSummary.from_list(next(filter(None, frames), []))
    return "".join(report.format(chain=False)).rstrip()


def write_files(files: dict[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
