"""The `minilab` command."""

import json
import shlex
import sys
import time
from argparse import ArgumentTypeError, Namespace
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from minihadoop import CommandParser, MinihadoopError, Sandbox, UsageError, run_command
from minilab import catalogue, confinement
from minilab.case_runner import Limits
from minilab.classroom import handin, reports
from minilab.classroom.grading import Grade, grade
from minilab.classroom.handin import Assignment, local_time
from minilab.classroom.submissions import Export, Status, Submission

_COMMANDS = {
    "list": ("list the labs", ""),
    "new": ("make a folder with a lab's handout, starter file and data", "wordcount week2"),
    "check": ("run solutions against the lab's oracle; exit 1 unless all pass", "week2"),
    "project": ("run a step of the lab search-engine on the cluster, or its experiments", "crawl"),
    "replay": ("run one seed of a systems lab again, and tell its whole story", "week9 2654"),
    "assign": ("open a lab on the class's cluster, or move its deadline", "join --due 2030-03-01"),
    "submit": ("hand in a solution on the class's cluster", "week2"),
    "collect": ("fetch every student's solution from the class's cluster", "wordcount handin"),
}


def _parsers() -> tuple[CommandParser, dict[str, CommandParser]]:
    parser = CommandParser(
        prog="minilab",
        description="Exercises that check themselves. $MINILAB_PATH names folders with more.",
        examples=[
            "minilab new wordcount",
            "minilab check wordcount",
            "minilab check --csv --lab wordcount --seed 2026 submissions.zip > grades.csv",
        ],
    )
    parser.add_version()
    commands, at_least = parser.add_commands(_COMMANDS), parser.at_least
    commands["list"].add_argument("--json", action="store_true", help="print JSON lines")
    for name in ("new", "assign", "collect"):
        commands[name].add_argument("lab", metavar="LAB", help="a name that `minilab list` shows")
    for name in ("new", "check", "assign"):
        about = "which variant of the task (default: 0, or what was assigned)"
        commands[name].add_argument("--variant", type=at_least(0), metavar="N", help=about)
    for name in ("check", "submit"):
        commands[name].add_argument("--lab", help="default: what the folder's lab.txt says")
    commands["new"].add_argument("folder", metavar="DIR", nargs="?", help="default: the lab's name")
    _add_check_options(commands["check"])
    _add_project_options(commands["project"])
    commands["replay"].add_argument("folder", metavar="DIR", type=Path, help="it has a solution.py")
    commands["replay"].add_argument(
        "seed", metavar="SEED", type=at_least(0), help="as `check` said"
    )
    about = "such as '2030-03-01 17:00' or 2030-03-01T17:00+01:00; a date alone means its end"
    commands["assign"].add_argument("--due", type=_time, required=True, metavar="TIME", help=about)
    commands["submit"].add_argument("folder", metavar="DIR", help="it has a solution.py")
    option = commands["collect"].add_argument
    option("folder", metavar="DIR", help="a new folder, which gets one folder for each student")
    about = "also accept work that is up to this late"
    option("--late", type=parser.seconds(0), default=0, metavar="S", help=about)
    option("--wait", action="store_true", help="first wait until no more work is accepted")
    return parser, commands


def _add_check_options(parser: CommandParser) -> None:
    option, at_least = parser.add_argument, parser.at_least
    about = "a folder, zip file or Python file of one student, or the folder or zip file of a class"
    option("folders", metavar="DIR", nargs="+", type=Path, help=about)
    option("--class", dest="is_class", action="store_true", help="each DIR holds a whole class")
    formats = parser.add_mutually_exclusive_group()
    for flag, report, about in (
        ("--json", reports.as_json, "print JSON lines"),
        ("--csv", reports.as_csv, "print a table for a spreadsheet"),
        ("--gradescope", reports.for_gradescope, "print the results.json of one submission"),
    ):
        formats.add_argument(flag, dest="report", action="store_const", const=report, help=about)
    option("--seed", type=at_least(0), default=0, metavar="N", help="for the inputs (default: 0)")
    about = "for each case (default: 30, or the lab's own)"
    option("--timeout", type=parser.seconds(0.1), metavar="S", help=about)
    option("--memory", type=at_least(256), default=1024, metavar="MIB", help="default: 1024")
    option("--no-sandbox", action="store_true", help="let the code do all that you can")


def _add_project_options(parser: CommandParser) -> None:
    option, at_least = parser.add_argument, parser.at_least
    option("step", choices=("crawl", "number", "rank", "experiments"))
    option("folder", metavar="DIR", nargs="?", default=".", help="default: the current folder")
    about = "of the generated web (default: 60)"
    option("--hosts", type=at_least(1), default=60, metavar="N", help=about)
    about = "of the experiments' graph (default: 50000)"
    option("--vertices", type=at_least(10), default=50_000, metavar="N", help=about)
    option("--seed", type=at_least(0), default=0, metavar="N", help="for both (default: 0)")
    about = "the IPv4 address at which the nodes find `crawl`'s web (default: 127.0.0.1)"
    option("--listen", default="127.0.0.1", metavar="ADDRESS", help=about)


def _time(text: str) -> float:
    try:
        moment = datetime.fromisoformat(text)
        is_date = len(text) <= len("2030-03-01")
        return (moment + timedelta(days=1, seconds=-1) if is_date else moment).timestamp()
    except (ValueError, OverflowError):
        raise ArgumentTypeError(f"expected a time like '2030-03-01 17:00', not {text!r}") from None


def _list(options: Namespace) -> int:
    for name, lab in catalogue.labs().items():
        print(
            json.dumps({"lab": name, "title": lab.title})
            if options.json
            else f"{name:<20}{lab.title}"
        )
    return 0


def _new(options: Namespace) -> int:
    lab = catalogue.find(options.lab, options.variant or 0)
    lab.create_workspace(folder := Path(options.folder or lab.name))
    check_it = f"minilab check {shlex.quote(str(folder))}"
    print(f"Read {folder}/README.md, edit {folder}/{catalogue.SOLUTION}, and run `{check_it}`.")
    return 0


def _check(options: Namespace) -> int:
    is_for_gradescope = options.report is reports.for_gradescope
    if is_for_gradescope and (options.is_class or options.folders[1:] or not options.lab):
        raise UsageError("--gradescope takes one submission, and needs --lab")
    if options.variant is not None and not options.lab:
        raise UsageError("--variant needs --lab")
    submissions = [each for path in options.folders for each in _submissions_at(path, options)]
    if (options.report or submissions[1:]) and not options.no_sandbox:
        for gap in Sandbox().gaps():
            _warn(f"a submission can {gap}")
    statuses = set()

    def grades() -> Iterator[Grade]:
        paths = tuple(each.path for each in submissions)
        secrets = tuple(confinement.secrets([*options.folders, *paths]))
        limits = Limits(options.timeout, options.memory, not options.no_sandbox, secrets, paths)
        lab = catalogue.find(options.lab, options.variant or 0) if options.lab else None
        for each in submissions:
            receipt = handin.receipts_in(each.path.parent).get(each.path.name)
            is_assigned = lab and receipt and receipt.lab == lab.name and options.variant is None
            result = grade(each, receipt, None if is_assigned else lab, options.seed, limits)
            statuses.add(result.status)
            yield result

    (options.report or reports.as_text)(grades())
    # Gradescope needs only the file, and a script that has `set -e` must get to its end.
    return Status.ERROR in statuses if is_for_gradescope else statuses != {Status.PASSED}


def _submissions_at(path: Path, options: Namespace) -> list[Submission]:
    """Without `--class`, only a path that is given alone may be taken for a class."""
    export = None
    if options.is_class:
        export = Export.at(path)
    elif not options.folders[1:] and options.report is not reports.for_gradescope:
        with suppress(MinihadoopError, OSError):  # It is reported as that submission's fault.
            if not (path / catalogue.SOLUTION).is_file():
                export = Export.at(path)
    if not export or not (options.is_class or export.is_evident or handin.receipts_in(path)):
        return [Submission.at(path)]
    if not export.submissions:
        raise MinihadoopError(f"{path} holds no submissions")
    for name in export.left_out:
        _warn(f"{name} is left out, because it is no student's folder, zip file or Python file")
    return export.submissions


def _replay(options: Namespace) -> int:
    from minilab.trials import replay

    return not replay(options.folder, options.seed)


def _assign(options: Namespace) -> int:
    lab, variant = catalogue.find(options.lab), options.variant
    if variant is None:
        with suppress(MinihadoopError):  # Moving a deadline keeps the variant.
            variant = Assignment.of(lab.name).variant
    lab = catalogue.find(lab.name, variant or 0)
    lab.cases(0)  # This fails if the lab is broken, or has no such variant.
    Assignment(lab.name, lab.variant, options.due).publish()
    print(f"{lab.name} is due at {local_time(options.due)}. Students start with `{_start(lab)}`.")
    if options.due < time.time():
        _warn("that time has passed")
    return 0


def _submit(options: Namespace) -> int:
    folder = Path(options.folder)
    files = Submission.at(folder).files(options.lab or "")
    lab = catalogue.find(options.lab) if options.lab else catalogue.lab_of(folder)
    assignment = Assignment.of(lab.name)
    if not options.lab and lab.variant != assignment.variant:
        start = _start(catalogue.find(lab.name, assignment.variant))
        raise MinihadoopError(
            f"{folder} is not the variant that was assigned; start with `{start}`"
        )
    stored = handin.submit(assignment, files)
    verdict = "on time" if stored.modified / 1000 <= assignment.due else "LATE"
    print(f"Submitted {lab.name} at {local_time(stored.modified / 1000)}, as {stored.path}.")
    print(f"It is {verdict}: the deadline is {local_time(assignment.due)}.")
    return 0


def _collect(options: Namespace) -> int:
    target, assignment = Path(options.folder), Assignment.of(options.lab.replace("_", "-"))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise MinihadoopError(f"{target} exists and is not empty; name another folder")
    while (left := (end := assignment.due + options.late) - time.time()) > 0:
        if not options.wait:
            _warn(f"work is accepted until {local_time(end)}, so more may come")
            break
        time.sleep(min(left, 60))
        assignment = Assignment.of(assignment.lab)  # The deadline may have been moved.
    receipts = handin.collect(assignment, target, options.late)
    for student, receipt in receipts.items():
        if receipt.message:
            print(reports.printable(f"{student}: {receipt.message}"))
    count = sum(not each.status for each in receipts.values())
    grade_it = f"minilab check --csv {shlex.quote(str(target))}"
    print(f"Collected the work of {count} of {len(receipts)} accounts. Grade it with `{grade_it}`.")
    return 0


def _project(options: Namespace) -> int:
    from minilab.project import command

    return command.run(options)


def _start(lab: catalogue.Lab) -> str:
    return f"minilab new {lab.name}" + (f" --variant {lab.variant}" if lab.variant else "")


def _warn(text: str) -> None:
    print(reports.printable(f"minilab: warning: {text}"), file=sys.stderr)


def _main(argv: list[str]) -> int:
    # We parse twice, because argparse lets options and paths mix only without subcommands.
    parser, of = _parsers()
    name = parser.parse_known_args(argv)[0].command
    options = of[name].parse_intermixed_args(argv[1:])
    commands = {"list": _list, "new": _new, "check": _check, "project": _project}
    commands |= {"replay": _replay, "assign": _assign, "submit": _submit, "collect": _collect}
    return int(commands[name](options))


def main() -> None:
    run_command("minilab", _main)
