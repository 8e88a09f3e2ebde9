"""Tells the students of a class apart, and finds the solution in what each one has handed in."""

import enum
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from minihadoop import FormatError, MinihadoopError
from minilab.catalogue import MARKER, SOLUTION, labs
from minilab.classroom import trees
from minilab.classroom.trees import File, Tree

MAX_NESTED_ZIPS = 3

# Some course sites put all files in one folder, and the student at the front of each name.
_MOODLE = r"(?P<student>.+)_assignsubmission_[a-z]+_?(?P<file>.*)"
_BLACKBOARD = r"(?P<student>.+_attempt_\d{4}(-\d\d){5})_?(?P<file>.*)"
# Two ids come first, then the name in one or more fields, and then a time that has its year.
_BRIGHTSPACE = r"(?P<student>\d+-\d+ - (?>.+?- )(?>.*?\b\d{4}\b).*?) - (?P<file>.+)"
# An upload has an id of its own. What a student typed in, or linked to, has none.
_CANVAS = r"(?P<student>(LATE_)?anon_[a-zA-Z\d]+|.+?_\d+)_(\d+_|(?=(text|link)\.html$))(?P<file>.+)"
_SITE_NAMES = _MOODLE, _BLACKBOARD, _BRIGHTSPACE, _CANVAS
_RESUBMITTED = re.compile(r"-\d+(?=\.\w+$)")  # Canvas makes solution-1.py of a second upload.
_MAY_BE_CODE = re.compile(r"solution|\.(py|ipynb|tar|tgz|7z|rar)\b", re.IGNORECASE)


class Status(enum.StrEnum):
    PASSED = "passed"
    FAILED = "failed"  # It ran, and failed at least one case. With those below, nothing ran.
    MISSING = "missing"
    MISNAMED = "misnamed"
    AMBIGUOUS = "ambiguous"
    UNREADABLE = "unreadable"
    LATE = "late"
    ERROR = "error"  # The lab is unknown or broken, or the checker failed.


class NoSolution(MinihadoopError):
    def __init__(self, status: Status, message: str) -> None:
        super().__init__(message)
        self.status = status


class Submission(NamedTuple):
    student: str
    path: Path
    tree: Tree | None = None  # This is set for a part of a class's export, whose path is made up.

    @classmethod
    def at(cls, path: Path) -> "Submission":
        return cls(_student_of(path.resolve().name, is_file=path.is_file()), path)

    def unpack(self, lab: str, scratch: Path) -> Path:
        """The folder that has the solution. If it must be made, it is made in `scratch`."""
        if self.tree is None and (self.path / SOLUTION).is_file():
            return self.path
        try:
            trees.write(self.files(lab), scratch)
        except (FormatError, OSError) as error:
            raise NoSolution(Status.UNREADABLE, str(error)) from None
        return scratch

    def files(self, lab: str) -> Tree:
        """The solution, and all that lies beside and below it. `lab` is "" if it is not known."""
        tree = _tree_at(self.path) if self.tree is None else self.tree
        for _ in range(MAX_NESTED_ZIPS):
            if not any(_solutions_in(tree)):
                tree = _with_zips_opened(tree)
        if not (found := dict(_solutions_in(tree))):
            raise _why_there_is_none(tree)
        chosen = [path for path in found if _is_for(lab, path, found[path])] or list(found)
        fitting = set(chosen)
        chosen = [path for path in chosen if fitting.isdisjoint(path.parents)]
        if len(chosen) > 1:
            names = _listed([path / SOLUTION for path in chosen])
            message = f"it has several solutions: {names}; if it is a whole class, give --class"
            raise NoSolution(Status.AMBIGUOUS, message)
        return found[chosen[0]]


class Export(NamedTuple):
    """A folder or a zip file that holds the submissions of a class."""

    submissions: list[Submission]
    left_out: list[str]  # These files belong to no student, such as the site's own index.
    is_evident: bool  # True if it can hardly be the work of one student.

    @classmethod
    def at(cls, path: Path) -> "Export":
        return cls._of(_tree_at(path), path)

    @classmethod
    def _of(cls, tree: Tree, path: Path) -> "Export":
        students: dict[str, Tree] = {}
        left_out, with_work, is_from_site = [], set(), False
        for name, node in tree.items():
            student = _student_of(name, is_file=isinstance(node, File))
            if isinstance(node, dict):
                files = node
            elif match := _site_name(name):
                is_canvas = match.re.pattern == _CANVAS
                file = _RESUBMITTED.sub("", match["file"]) if is_canvas else match["file"]
                files = {file or name: node}
            elif _is_zip(name):
                files = {name: node}
            elif name.endswith(".py"):
                students.setdefault(student, {})[SOLUTION] = node
                continue
            else:
                left_out.append(name)
                continue
            if students.get(student, {}).keys() & files.keys():  # Neither may replace the other.
                student = name
            students.setdefault(student, {}).update(files)
            if any(_may_be_work(each) for each, _ in trees.files_in(files)):
                with_work.add(student)
                is_from_site |= bool(_site_name(name))
        if len(students) == 1:  # Many exports have one more folder around the students.
            [(name, files)] = students.items()
            if (
                inner := cls._of(files, path / name) if name in tree else None
            ) and inner.is_evident:
                return inner._replace(left_out=left_out + inner.left_out)
        is_one = tree.keys() & {SOLUTION, MARKER, *labs()}
        is_evident = not is_one and (len(with_work) > 1 or is_from_site)
        found = [Submission(name, path / name, files) for name, files in sorted(students.items())]
        return cls(found, left_out, is_evident)


def _tree_at(path: Path) -> Tree:
    if path.is_dir():
        return trees.of_folder(path)
    if not path.is_file():
        raise NoSolution(Status.MISSING, f"there is no such folder or file: {path}")
    if _is_zip(path.name):
        return trees.of_zip(path, path.name)
    return {SOLUTION if path.suffix == ".py" else path.name: trees.of_file(path)}


def _site_name(name: str) -> re.Match[str] | None:
    return next(filter(None, (re.fullmatch(pattern, name) for pattern in _SITE_NAMES)), None)


def _student_of(name: str, is_file: bool) -> str:
    if (match := _site_name(name)) and (is_file or not match["file"]):
        return match["student"]
    return PurePosixPath(name).stem if is_file else name


def _is_zip(name: str) -> bool:
    return name.lower().endswith(".zip")


def _may_be_work(path: PurePosixPath) -> bool:
    return _is_zip(path.name) or bool(_MAY_BE_CODE.search(path.name))


def _with_zips_opened(tree: Tree) -> Tree:
    def opened(name: str, node: File | Tree) -> File | Tree:
        if isinstance(node, dict):
            return {each: opened(each, inner) for each, inner in node.items()}
        return trees.of_zip(trees.read(PurePosixPath(name), node), name) if _is_zip(name) else node

    if any(_is_zip(path.name) for path, _ in trees.files_in(tree)):
        trees.check_limits(tree)
    return {name: opened(name, node) for name, node in tree.items()}


def _solutions_in(tree: Tree) -> Iterator[tuple[PurePosixPath, Tree]]:
    """Each folder that has a solution, with its path."""
    if isinstance(tree.get(SOLUTION), File):
        yield PurePosixPath(), tree
    for name, node in tree.items():
        if isinstance(node, dict):
            yield from ((name / path, folder) for path, folder in _solutions_in(node))


def _is_for(lab: str, path: PurePosixPath, folder: Tree) -> bool:
    names = [path.name]
    if isinstance(marker := folder.get(MARKER), File) and marker.size < 1000:
        names += trees.read(path / MARKER, marker).decode("utf-8-sig", "replace").split()[:1]
    return not path.parts or lab in (name.replace("_", "-") for name in names)


def _why_there_is_none(tree: Tree) -> NoSolution:
    files = dict(trees.files_in(tree))
    for path, file in files.items():
        if file.size == 0:  # If it is a file that was refused, this raises the reason.
            trees.read(path, file)
    if near := [path for path in files if _may_be_work(path)]:
        return NoSolution(Status.MISNAMED, f"there is no {SOLUTION}, but there is {_listed(near)}")
    others = f", only {_listed(list(files))}" if files else ""
    return NoSolution(Status.MISSING, f"there is no {SOLUTION}{others}")


def _listed(paths: list[PurePosixPath]) -> str:
    more = f" and {len(paths) - 3} more" if len(paths) > 3 else ""
    return ", ".join(f"{path!s:.100}" for path in paths[:3]) + more
