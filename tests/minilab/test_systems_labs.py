"""The labs that the simulator grades. `test_every_lab.py` has what they share with the others."""

import re

import pytest

from minilab import Mistake, catalogue
from tests.support import solutions
from tests.support.commands import refusal, run

LABS = ["scheduler", "re-replication", "output-commit", "barrier"]


def loaded(lab, name, folder):
    return catalogue.load_file(solutions.submit(lab, name, folder) / "solution.py", "solution")


@pytest.mark.parametrize("name", LABS)
def test_with_no_faults_even_the_wrong_solutions_pass(name, tmp_path):
    lab = catalogue.find(name)
    calm = lab.cases(0)[0]
    assert calm.name == "no faults"
    for each in solutions.wrong_ones(name):
        assert lab.load().run(loaded(name, each, tmp_path / each), **calm.params) == calm.expected


def test_a_story_has_only_the_faults_and_the_tasks_that_matter(tmp_path):
    lab = catalogue.find("scheduler")
    solution = loaded("scheduler", "wrong_keeps_lost_output", tmp_path)
    with pytest.raises(Mistake) as told:  # Each trial of this case cuts the power twice.
        lab.load().run(solution, **lab.cases(0)[-1].params)
    problem, _, story = str(told.value).partition("\n")
    assert story.count("loses power") == 1
    assert set(re.findall(r"map-\d", story)) == set(re.findall(r"map-\d", problem)) != set()


@pytest.mark.slow
def test_a_student_replays_the_seed_of_a_failure(tmp_path):
    run("minilab", "new", "barrier", tmp_path, "--variant", 1)
    file = solutions.submit("barrier", "wrong_counts_replies", tmp_path, 1) / "solution.py"
    told = run("minilab", "check", tmp_path, status=1).stdout
    seed = re.search(r"minilab replay \. (\d+)", told)[1]
    file.write_text(file.read_text().replace("self.waited += 1", "self.waited += 1; print(1, 2)"))
    replayed = run("minilab", "replay", tmp_path, seed, status=1).stdout
    assert "client: 1 2\n" in replayed and "jobtracker: accepted" in replayed
    assert replayed.splitlines()[-1] in told
    solutions.submit("barrier", "reference", tmp_path, 1)
    assert "passes" in run("minilab", "replay", tmp_path, seed).stdout
    run("minilab", "new", "blocks", other := tmp_path / "blocks")
    assert "not graded by the simulator" in refusal("minilab", "replay", other, 1, status=2)


def test_a_story_shows_that_a_datanode_was_back_before_it_was_missed(tmp_path):
    lab = catalogue.find("re-replication")
    solution = loaded("re-replication", "wrong_waits_for_ever", tmp_path)
    with pytest.raises(Mistake, match=r"(datanode-\d): is killed\n.*\1: is back"):
        lab.load().run(solution, **lab.cases(0)[-1].params)


def test_a_starter_shows_its_numbers_plainly():
    filled = catalogue.find("scheduler").fill(b'LIMIT = int("{{limit}}"); print("{{limit}}")')
    assert filled == b'LIMIT = 3; print("3")'


@pytest.mark.parametrize("name", LABS)
def test_a_students_folder_has_no_data(name, tmp_path):
    catalogue.find(name).create_workspace(tmp_path)
    assert {each.name for each in tmp_path.iterdir()} == {"README.md", "lab.txt", "solution.py"}


def test_a_story_names_each_change_that_a_commit_made_before_the_crash(tmp_path):
    lab = catalogue.find("output-commit")
    solution = loaded("output-commit", "wrong_fills_output_in_place", tmp_path)
    with pytest.raises(Mistake) as told:  # With this seed, the crash follows the second change.
        lab.load().run(solution, seeds=[5], task=lab.task())
    assert re.search(
        r"committer: makes the folder output\n"
        r".*committer: renames staging/attempt_m_0_0/(payments-\S+) to output/\1\n"
        r".*jobtracker: is killed",
        str(told.value),
    ), told.value
