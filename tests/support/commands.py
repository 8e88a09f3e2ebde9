"""Runs our commands as a user does."""

import subprocess
import sys
from pathlib import Path

BIN = Path(sys.executable).parent
ROOT = Path(__file__).parents[2]


class _Process(subprocess.Popen):
    def __exit__(self, *outcome):
        self.kill()
        super().__exit__(*outcome)


def start(name, *args, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return _Process([BIN / name, *map(str, args)], **pipes | options)


def run(name, *args, status=0, **options):
    options = {"capture_output": True, "text": True, "timeout": 240} | options
    done = subprocess.run([BIN / name, *map(str, args)], **options)
    assert done.returncode == status, f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
    return done


def refusal(name, *args, status=1, **options):
    """The one line with which the command turns down a mistake."""
    lines = run(name, *args, status=status, **options).stderr.splitlines()
    assert len(lines) == 1, lines
    return lines[0]
