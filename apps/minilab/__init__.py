"""Example programs in `jobs` and `graphs`, and exercises in `labs`.

A lab is a folder with `handout.md`, `starter.py` and `lab.py`. The names here are for writing the
last; docs/teaching.md says how.
"""

from minilab.kit import Case, Pairs, random_graph, random_text, run_job, run_vertices

__all__ = ["Case", "Pairs", "random_graph", "random_text", "run_job", "run_vertices"]
