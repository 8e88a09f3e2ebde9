"""Grades a systems lab: the student's class replaces one part of a simulated cluster.

A *trial* is one run of that cluster, in which a seed decides everything, the faults included. The
lab's *referee* stands between the daemon and the student's class. It passes on each call, adds it
to the story, and ends the trial at the first answer that breaks a rule. A trial that has failed is
run again with fewer faults, for as long as it still fails, and the shortest story is told.
"""

import random
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout, suppress
from pathlib import Path
from types import ModuleType
from typing import Any, ClassVar, NamedTuple, NoReturn, Self

from minihadoop import MinihadoopError, ProgramError, UsageError
from minihadoop.sim import Simulation, Violation
from minilab.catalogue import SOLUTION, lab_of, load_file, traceback_within
from minilab.kit import Case, Mistake

_PASSED = {"every trial passes": True}
_DEADLINE = 300  # A trial may last for this many virtual seconds.
_MAX_LINES = 30  # A longer story keeps only its faults and its end.


class Fault(NamedTuple):
    """A function that harms the cluster, and its arguments after the trial."""

    strike: Callable[..., object]
    arguments: tuple[Any, ...] = ()


class Faults(NamedTuple):
    """One case of a lab: a kind of trouble, and how to draw an instance of it."""

    name: str
    draw: Callable[[random.Random, int], list[Fault]]  # The number rises by 1 from trial to trial.
    trials: int = 3


NO_FAULTS = Faults("no faults", lambda rng, number: [], trials=1)


class Trial(Simulation):
    """A lab subclasses this. Its `cases` and `run` are those of the lab."""

    part: ClassVar[str]  # This is the name of the part, for `Simulation(parts=...)`.
    kinds: ClassVar[list[Faults]]
    # If a problem names something that matches this, the story leaves out the other such things.
    subject: ClassVar[str] = "(?!)"

    def __init__(
        self, solution: ModuleType, task: dict[str, Any], seed: int, faults: list[Fault]
    ) -> None:
        self.solution, self.task, self.seed, self.faults = solution, task, seed, faults
        self.problem = ""
        self._story: list[tuple[float, str, str]] = []
        super().__init__(seed, *self.cluster(), parts={self.part: self.referee})

    def cluster(self) -> tuple[int, Mapping[str, object]]:
        """The number of nodes, and the settings."""
        return 3, {}

    def referee(self, *arguments: Any) -> object:
        """Makes the part. The arguments are the daemon's."""
        raise NotImplementedError

    def play(self) -> None:
        """Uses the cluster, calls `begin_faults` on the way, and checks the outcome."""
        raise NotImplementedError

    # For `play`, the referee and the faults

    def begin_faults(self) -> None:
        self._story.clear()
        for fault in self.faults:
            fault.strike(self, *fault.arguments)

    def tell(self, text: str) -> None:
        self.note(text, self.part)

    def note(self, text: str, who: str = "") -> None:
        """Faults and the referee say whom a line is about. The daemons' own logs do not."""
        super().note(text, who)
        if who and not self.problem:
            self._story.append((self.now, who, text))

    def fail(self, problem: str) -> NoReturn:
        self.problem = self.problem or problem
        raise Violation(problem)

    def require(self, condition: object, otherwise: str) -> None:
        if not condition:
            self.fail(otherwise)

    def ask(self, function: Callable[[], Any]) -> Any:
        """Calls the student's code."""
        try:
            answer = function()
            return list(answer) if isinstance(answer, Iterator) else answer
        except Exception as error:
            folder = Path(str(self.solution.__file__)).parent
            self.fail(traceback_within(error, folder).replace(f"{folder}/", ""))

    # For the grader

    @classmethod
    def cases(cls, rng: random.Random, **task: Any) -> Iterator[Case]:
        """A seed's remainder gives the kind of its faults, so the seed alone repeats a trial."""
        for remainder, kind in enumerate(cls.kinds):
            first = rng.randrange(10_000)
            seeds = [(first + n) * len(cls.kinds) + remainder for n in range(kind.trials)]
            yield Case(kind.name, _PASSED, params={"seeds": seeds, "task": task})

    @classmethod
    def run(cls, solution: ModuleType, seeds: list[int], task: dict[str, Any]) -> dict[str, bool]:
        for seed in seeds:
            if (trial := cls._of_seed(solution, task, seed)).problem:
                raise Mistake(trial._report())
        return _PASSED

    @classmethod
    def _of_seed(cls, solution: ModuleType, task: dict[str, Any], seed: int) -> Self:
        number, remainder = divmod(seed, len(cls.kinds))
        faults = cls.kinds[remainder].draw(random.Random(seed), number)
        trial = cls(solution, task, seed, faults)._perform()
        return trial._shrink() if trial.problem else trial

    def _perform(self) -> Self:
        with self, redirect_stdout(sys.stderr):  # What the student prints joins the whole story.
            client = self.spawn("client", self.play)
            while not (self.problem or self.crashes) and self.running("client"):
                self.sleep(0.25)
                if self.now > _DEADLINE:
                    self.problem = f"the work is still not done after {_DEADLINE} s"
            with suppress(Violation):
                self.require(not self.crashes, "".join(self.crashes[:1]))
                try:
                    client.result(0)
                except (MinihadoopError, OSError) as error:
                    self.fail(f"the client fails: {error}")
        return self

    def _shrink(self) -> Self:
        for at in range(len(self.faults)):
            fewer = self.faults[:at] + self.faults[at + 1 :]
            trial = type(self)(self.solution, self.task, self.seed, fewer)._perform()
            if trial.problem:
                return trial._shrink()
        return self

    def _report(self) -> str:
        if not self._story:
            return self.problem
        named = set(re.findall(self.subject, self.problem))
        story = [
            (time, who, text)
            for time, who, text in self._story
            if not (named and (found := re.findall(self.subject, text))) or named & set(found)
        ]
        lines = []
        for at, (time, who, text) in enumerate(story):
            if who != self.part or at >= len(story) - _MAX_LINES:
                lines.append(f"{time:7.2f} s  {who}: {text}")
            elif lines[-1:] != ["..."]:
                lines.append("...")
        replay = f"To see all of it, in your folder: minilab replay . {self.seed}"
        return "\n".join([self.problem, f"The story of seed {self.seed}:", *lines, replay])


def replay(folder: Path, seed: int) -> bool:
    """Prints a trial's whole story, and says if it passed. The student's code runs in this
    process, with no sandbox and no limits."""
    lab = lab_of(folder)
    if not lab.is_simulated:
        raise UsageError(f"the lab {lab.name} is not graded by the simulator")
    sys.path.append(str(folder := folder.resolve()))
    try:
        solution = load_file(folder / SOLUTION, "solution")
    except Exception as error:
        raise ProgramError(traceback_within(error, folder)) from None
    kind: type[Trial] = lab.load().run.__self__
    trial = kind._of_seed(solution, lab.task(), seed)
    print(trial.history.told(), trial.problem or f"Seed {seed} passes.", sep="\n")
    return not trial.problem
