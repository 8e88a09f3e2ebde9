import random
import re
from collections import Counter
from typing import Any

from minihadoop.fs import Path, Writer
from minilab.slow_programs import SlowCopy
from minilab.trials import NO_FAULTS, Fault, Faults, Trial

TASK = {"marker": "_SUCCESS"}
PAYMENTS = [f"payment {number}" for number in range(1, 7)]
STEPS = 16  # A crash follows each of a commit's first changes, in one trial or another.


def vary(rng: random.Random) -> dict[str, str]:
    return {"marker": f"_{rng.choice(['DONE', 'READY', 'COMMITTED'])}_{rng.randrange(100)}"}


def kill_attempt(trial: Trial, count: int) -> None:
    """Kills an attempt that has written some of its file."""
    trial.after("namenode", "commit_block", lambda call: trial.kill(call.sender), count)


def crash(trial: "CommitTrial", changes: int) -> None:
    """Kills the JobTracker once its commits have made that many changes, and starts it again."""

    def count(call: Any) -> None:
        nonlocal changes
        if call.sender == "jobtracker" and trial.commits:
            changes -= 1
        if changes == 0:
            trial.kill("jobtracker")
            return trial.later(1, lambda: trial.start("jobtracker"))
        trial.after("namenode", "mkdir|create|rename|delete", count)

    trial.after("namenode", "mkdir|create|rename|delete", count)


class Narrator:
    """Wraps the file system, and adds each change to the story before it is made."""

    def __init__(self, trial: Trial, staging: Path, output: Path) -> None:
        self._trial, self._fs = trial, staging.fs
        self._names = {staging.path: "staging", output.path: "output"}

    def __getattr__(self, name: str) -> Any:
        return getattr(self._fs, name)

    def mkdir(self, path: str, **options: Any) -> None:
        self._tell(f"makes the folder {self._short(path)}")
        self._fs.mkdir(path, **options)

    def create(self, path: str, **options: Any) -> Writer:
        self._tell(f"creates {self._short(path)}")
        return self._fs.create(path, **options)

    def rename(self, source: str, target: str, **options: Any) -> None:
        self._tell(f"renames {self._short(source)} to {self._short(target)}")
        self._fs.rename(source, target, **options)

    def delete(self, path: str, **options: Any) -> None:
        self._tell(f"deletes {self._short(path)}")
        self._fs.delete(path, **options)

    def _tell(self, text: str) -> None:
        if self._trial.running("jobtracker"):  # A killed process's `finally` changes nothing.
            self._trial.tell(text)

    def _short(self, path: str) -> str:
        for folder, name in self._names.items():
            if f"{path}/".startswith(f"{folder}/"):
                return name + path.removeprefix(folder)
        return path


class CommitTrial(Trial):
    part = "committer"
    kinds = [
        NO_FAULTS,
        Faults("an attempt dies", lambda rng, _: [Fault(kill_attempt, (rng.randint(1, 4),))], 2),
        Faults("the JobTracker crashes", lambda _, n: [Fault(crash, (1 + n % STEPS,))], STEPS),
    ]
    commits = 0

    def referee(self, *arguments: Any) -> "CommitTrial":
        return self

    def tell(self, text: str) -> None:
        """Attempts get the short names that they have in the handout."""
        super().tell(re.sub(r"attempt_\d+_\d+_m_0*(?=\d)", "attempt_m_", text))

    def commit(self, staging: Path, winners: list[str], output: Path) -> None:
        self.commits += 1
        again = " again" if self.commits > 1 else ""
        self.tell(f"is called{again}, with the winners {', '.join(winners)}")
        self.tell(f"finds staging ({_listing(staging)}) and output ({_listing(output)})")
        fs: Any = Narrator(self, staging, output)
        staging, output = Path(fs, staging.path), Path(fs, output.path)
        self.ask(lambda: self.solution.Committer().commit(staging, winners, output))
        self.tell("returns")

    def play(self) -> None:
        self.locate("/payments").write_bytes("".join(f"{each}\n" for each in PAYMENTS).encode())
        self.begin_faults()
        submitter, output = self.spawn("submitter", self._run_job), self.locate("/out")
        while self.running("submitter"):
            if not self.running("jobtracker") and output.exists():
                self._check(output, "while the JobTracker is down, a reader finds a partial output")
            self.sleep(0.4)
        submitter.result()
        self.require(output.exists(), "the job has succeeded, but its output does not exist")
        self._check(output, "the job has succeeded, but its output is wrong")
        left = [each.name for each in self.locate("/").listdir()]
        left = [name for name in left if name not in ("payments", "out", "tmp")]
        self.require(not left, f"the job has succeeded, but has left behind {', '.join(left)}")

    def _run_job(self) -> None:
        settings = {
            "mapreduce.job.maps": 2,
            "mapreduce.job.ubertask.enable": False,
            "mapreduce.output.lazyoutputformat.enabled": True,
        }
        self.runner().run(SlowCopy, "/payments", "/out", reducers=0, settings=settings)

    def _check(self, output: Path, problem: str) -> None:
        problem, marker = f"{problem} ({_listing(output)})", self.task["marker"]
        files = [file for file in output.glob("payments-*") if not file.is_dir()]
        found = Counter(line for file in files for line in file.read_bytes().decode().splitlines())
        for payment in PAYMENTS:
            self.require(found[payment], f"{problem}: {payment} is missing")
            self.require(found[payment] == 1, f"{problem}: {payment} is there more than once")
        self.require(len(files) == 2, f"{problem}: it has a file of an attempt that did not win")
        self.require((output / marker).exists(), f"{problem}: it has no {marker}")


def _listing(folder: Path) -> str:
    if not folder.exists():
        return "no such folder"
    return ", ".join(entry.name for entry in folder.listdir()) or "an empty folder"


cases, run = CommitTrial.cases, CommitTrial.run
