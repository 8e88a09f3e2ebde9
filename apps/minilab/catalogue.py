"""Finds labs, ours and those in the folders of `$MINILAB_PATH`, and hands one out."""

import importlib.util
import json
import os
import random
import sys
from pathlib import Path
from types import ModuleType
from typing import NamedTuple

from minihadoop import MinihadoopError, UsageError
from minilab.kit import Case

SOLUTION, MARKER = "solution.py", "lab.txt"
_PARTS = ("handout.md", "starter.py", "lab.py")


class Lab(NamedTuple):
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name.replace("_", "-")

    @property
    def title(self) -> str:
        heading = (self.folder / "handout.md").read_text("utf-8-sig").strip().partition("\n")[0]
        return heading.lstrip("# ")

    def load(self) -> ModuleType:
        if missing := [part for part in _PARTS if not (self.folder / part).exists()]:
            raise MinihadoopError(f"the lab in {self.folder} has no {missing[0]}")
        module = load_file(self.folder / "lab.py", "_lab")
        if missing := [name for name in ("cases", "run") if not hasattr(module, name)]:
            raise MinihadoopError(f"{self.folder}/lab.py defines no {missing[0]}()")
        return module

    def cases(self, seed: int) -> list[Case]:
        if not (cases := list(self.load().cases(random.Random(seed)))):
            raise MinihadoopError(f"the lab in {self.folder} has no cases")
        return cases

    def hand_out(self, target: Path) -> None:
        """Its data is the first case. Nothing is ever overwritten."""
        if target.exists() and (not target.is_dir() or any(target.iterdir())):
            raise MinihadoopError(f"{target} exists and is not empty; name another folder")
        first = self.cases(0)[0]
        answers = "".join(f"{key}\t{value}\n" for key, value in first.expected.items())
        data = first.files | {"expected.txt": answers}
        data |= {"params.json": json.dumps(first.params)} if first.params else {}
        write_files(data, target / "data")
        (target / "README.md").write_bytes((self.folder / "handout.md").read_bytes())
        (target / SOLUTION).write_bytes((self.folder / "starter.py").read_bytes())
        (target / MARKER).write_text(f"{self.name}\n")


def labs() -> dict[str, Lab]:
    """An instructor's lab hides one of ours that has the same name."""
    roots = [Path(each) for each in os.environ.get("MINILAB_PATH", "").split(os.pathsep) if each]
    if missing := [root for root in roots if not root.is_dir()]:
        raise UsageError(f"$MINILAB_PATH names {missing[0]}, which is not a folder")
    files = (
        file
        for root in (Path(__file__).with_name("labs"), *reversed(roots))
        for file in sorted(root.absolute().glob("*/handout.md"))
    )
    return {lab.name: lab for lab in (Lab(file.parent) for file in files)}


def find(name: str) -> Lab:
    if (lab := labs().get(name.replace("_", "-"))) is None:
        raise UsageError(f"there is no lab {name!r:.60}; use one of: {', '.join(labs())}")
    return lab


def lab_of(submission: Path) -> Lab:
    if not submission.is_dir():
        raise MinihadoopError("it is not a folder")
    if not (marker := submission / MARKER).is_file():
        raise MinihadoopError(f"it has no {MARKER} to say which lab it is; give --lab")
    with open(marker, encoding="utf-8-sig", errors="replace") as file:
        return find(file.read(200).strip())


def load_file(path: Path, name: str) -> ModuleType:
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec and spec.loader
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def write_files(files: dict[str, str], folder: Path) -> None:
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
