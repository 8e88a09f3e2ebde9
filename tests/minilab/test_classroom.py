"""Grading a class: what course sites export, the reports, the sandbox, and handing in."""

import csv
import io
import json
import os
import time
import zipfile
from collections import Counter
from datetime import UTC, datetime
from pathlib import Path

import pytest

from minihadoop import FormatError, Sandbox
from minihadoop.cluster.accounts import add_account
from minihadoop.fs import locate
from minihadoop.runtime.rpc.client import acting_as
from minilab.classroom import handin, reports, trees
from minilab.classroom.grading import Grade
from minilab.classroom.submissions import Export, NoSolution, Submission
from tests.support import solutions
from tests.support.accounts import joined_as
from tests.support.commands import ROOT, refusal, run

LAB = """
from minilab import Case
TASK = {"factor": 2}
def vary(rng): return {"factor": rng.randrange(3, 99)}
def cases(rng, factor): yield Case("small", {"y": 4 * factor}, params={"x": 4}, points=1.5)
def run(solution, x): return {"y": solution.scale(x)}
"""
HIDDEN = """
from minilab import Case
def cases(rng, factor): yield Case("large", {"y": 4321 * factor}, params={"x": 4321}, points=3)
"""
RIGHT = "def scale(x): return 2 * x\n"
HALF_RIGHT = "def scale(x): print('x is', x); return 8\n"


@pytest.fixture(autouse=True)
def _with_a_quick_lab(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    files = {"handout.md": "# Scale", "starter.py": "def scale(x): return {{factor}} * x\n"}
    write("ours/scale", files | {"lab.py": LAB, "hidden.py": HIDDEN, "instructor.md": "# Aim"})
    monkeypatch.setenv("MINILAB_PATH", str(tmp_path / "ours"))


def write(folder, files):
    for name, data in files.items():
        (path := Path(folder, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data if isinstance(data, bytes) else data.encode())
    return Path(folder)


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def outcome(submission, scratch):
    """The text of its solution, or why there is none."""
    scratch.mkdir(parents=True)
    try:
        return (submission.unpack("scale", scratch) / "solution.py").read_text()
    except NoSolution as error:
        return f"{error.status}: {error}"


def table(*args, status=1):
    text = run("minilab", "check", "--csv", *args, status=status).stdout
    return {row["student"]: row for row in csv.DictReader(io.StringIO(text))}


EXPORTS = {
    "Canvas": {
        "ada_11_501_solution.py": "A",
        "ada_11_502_notes.pdf": "",
        "alan_LATE_12_503_solution-2.py": "B",
        "zoë_13_504_week2.zip": zipped({"week2/solution.py": "C", "__MACOSX/solution.py": ""}),
    },
    "Canvas, for groups": {
        "team_ada_11_501_solution.py": "A",
        "team_alan_2_LATE_12_503_solution-1.py": "B",
        "team_zoë_13_504_solution.py": "C",
        "team_zoë_13_505_run_1_2_3.txt": "",
    },
    "Canvas, anonymous": {
        "LATE_anon_7ada1_501_solution.py": "A",
        "anon_alanX_502_helper.py": "",
        "anon_alanX_503_solution.py": "B",
        "zoë_13_504_solution.py": "C",
    },
    "Moodle": {
        "ada L_11_assignsubmission_onlinetext_/onlinetext.html": "",
        "ada L_11_assignsubmission_file_/solution.py": "A",
        "alan T_12_assignsubmission_file/scale/solution.py": "B",
        "zoë's group_assignsubmission_file_solution.py": "C",
        "zoë's group_assignsubmission_file_solution-1.py": "a draft",
    },
    "Blackboard": {
        "Lab 2_ada_attempt_2030-03-01-16-59-00.txt": "",
        "Lab 2_ada_attempt_2030-03-01-16-59-00_solution.py": "A",
        "Lab 2_alan_attempt_2030-03-01-12-00-00_solution.py": "B",
        "Lab 2_zoë_attempt_2030-03-01-12-00-00_a.ZIP": zipped({"a\\solution.py": "C"}),
    },
    "Brightspace": {
        "1-77 - ada L - Mar 1, 2030 459 PM/solution.py": "A",
        "2-77 - alan T - Mar 1, 2030 459 PM - solution.py": "B",
        "3-77 - zoë N - Mar 1, 2030 459 PM/solution.py": "C",
        "index.html": "",
    },
    "Brightspace, with other fields": {
        "1-77 - ada L- Mar 1, 2030 459 PM - solution.py": "A",
        "2-77 - A00123456 - alan T - 1 March 2030 1659 - solution.py": "B",
        "3-77 - zoë 2030 - Mar 1, 2030 459 PM - lab - final.zip": zipped({"solution.py": "C"}),
    },
    "Gradescope": {
        "assignment_9_export/submission_1/solution.py": "A",
        "assignment_9_export/submission_2/scale/solution.py": "B",
        "assignment_9_export/submission_3/work.zip": zipped({"solution.py": "C"}),
        "assignment_9_export/submission_metadata.yml": "",
    },
    "one more folder": {
        "export/ada_1/scale/solution.py": "A",
        "export/ada_1/join/solution.py": "another lab",
        "export/alan_2/solution.py": "B",
        "export/alan_2/old/solution.py": "a backup",
        "export/zoë_3.zip": zipped({"inner.zip": zipped({"solution.py": "C"})}),
    },
}


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize("site", EXPORTS)
def test_each_student_is_found_in_a_sites_export(site, as_zip, tmp_path):
    files = EXPORTS[site]
    path = write(".", {"all.zip": zipped(files)}) / "all.zip" if as_zip else write("all", files)
    export = Export.at(path)
    assert export.is_evident and set(export.left_out) <= {"index.html", "submission_metadata.yml"}
    names = ("_1", "_2", "_3") if site == "Gradescope" else ("ada", "alan", "zoë")
    for each, name, text in zip(export.submissions, names, "ABC", strict=True):
        assert name in each.student and outcome(each, tmp_path / "out" / name) == text


def test_a_student_who_typed_into_canvas_instead_of_uploading_has_a_row(tmp_path):
    files = {"ada_11_501_solution.py": "A", "alan_LATE_12_text.html": "", "zoë_13_link.html": ""}
    export = Export.at(write("all", files))
    assert export.is_evident and not export.left_out
    assert {
        each.student: outcome(each, tmp_path / each.student) for each in export.submissions
    } == {
        "ada_11": "A",
        "alan_LATE_12": "missing: there is no solution.py, only text.html",
        "zoë_13": "missing: there is no solution.py, only link.html",
    }


@pytest.mark.parametrize(
    "files",
    [
        {"scale/solution.py": "", "join/solution.py": ""},
        {"mine.py": "", "helper.py": ""},
        {"week2/solution.py": "", "data/in.txt": ""},
        {"week2/solution.py": "", "run_2030_03_01.log": ""},
    ],
)
def test_one_students_work_is_not_taken_for_a_class(files):
    assert not Export.at(write("ada", files)).is_evident


def test_what_is_wrong_with_one_submission_is_told_and_harms_no_other(tmp_path):
    damaged = zipped({"solution.py": "".join(map(str, range(999)))})
    cases = {
        "case": ({"Solution.py": ""}, "misnamed: there is no solution.py, but there is Solution"),
        "notepad": ({"solution.py.txt": ""}, "misnamed"),
        "essay": ({"essay.pdf": ""}, "missing: there is no solution.py, only essay.pdf"),
        "empty": ({"": ""}, "missing"),
        "two": ({"a/solution.py": "", "b/c/solution.py": ""}, "ambiguous"),
        "cut": ({"a.zip": damaged[:99]}, "unreadable: a.zip cannot be read as a zip file"),
        "damaged": ({"a.zip": damaged[:99] + bytes(50) + damaged[149:]}, "unreadable: solution"),
        "large": ({"solution.py": bytes(trees.MAX_SIZE + 1)}, "over 64 MiB"),
        "many": ({"solution.py": "", **{str(n): "" for n in range(2000)}}, "2,001 files"),
        "deep": ({"d/" * 5000 + "solution.py": ""}, "nested in over 20"),
        "outside": ({"solution.py": "", "../../escaped.py": ""}, "leads out"),
        "twice": ({"solution.py": "", "solution.py/a": ""}, "two entries"),
        "good": ({"solution.py": RIGHT}, RIGHT),
    }
    files = {f"{who}/{name}": data for who in cases for name, data in cases[who][0].items()}
    export = Export.at(write(".", {"all.zip": zipped(files)}) / "all.zip")
    assert {each.student for each in export.submissions} == cases.keys()
    for each in export.submissions:
        assert cases[each.student][1] in outcome(each, tmp_path / "out" / each.student)
    assert not list(tmp_path.rglob("escaped.py"))


def test_a_link_in_a_submission_is_not_followed(tmp_path):
    Path("ada/work").mkdir(parents=True)
    Path("ada/work/solution.py").symlink_to(tmp_path / "ours/scale/hidden.py")
    assert "it is a link" in outcome(Submission.at(Path("ada")), tmp_path / "out")
    assert table("--lab", "scale", "ada/work")["work"]["status"] == "unreadable"


def test_the_table_has_points_for_each_case_and_runs_no_formula():
    files = {"ada_1/scale/solution.py": RIGHT, "=1+1/solution.py": HALF_RIGHT, "eve/sol.py": RIGHT}
    write(".", {"all.zip": zipped(files)})
    rows = table("--lab", "scale", "all.zip")
    columns = "status", "points", "worth", "case: small", "case: large"
    assert {name: [float(row[c]) if row[c][:1].isdigit() else row[c] for c in columns]
            for name, row in rows.items()} == {
        "ada_1": ["passed", 4.5, 4.5, 1.5, 3],
        "'=1+1": ["failed", 1.5, 4.5, 1.5, 0],
        "eve": ["misnamed", "", 4.5, "", ""],
    }  # fmt: skip
    assert "8642" in rows["'=1+1"]["message"]


def test_gradescope_gets_the_points_but_nothing_of_a_hidden_case():
    def results(folder):
        return run("minilab", "check", "--gradescope", "--lab", "scale", folder).stdout

    found = json.loads(text := results(write("a", {"week2/solution.py": HALF_RIGHT})))
    assert found["score"] == 1.5 and "4321" not in text and "8642" not in text
    assert [(each["score"], each["max_score"], each["visibility"]) for each in found["tests"]] == [
        (1.5, 1.5, "visible"),
        (0, 3, "after_published"),
    ]
    found = json.loads(results(write("b", {"scale.py": RIGHT})))
    assert found["score"] == 0 and "misnamed" in found["output"]
    assert "needs --lab" in refusal("minilab", "check", "--gradescope", "a", status=2)


def test_a_submission_reads_neither_the_answers_nor_other_submissions(tmp_path, monkeypatch):
    if any("no sandbox" in gap for gap in Sandbox().gaps()):
        pytest.skip("this kernel has no sandbox")
    monkeypatch.setenv("COURSE_TOKEN", "made up")
    write("all/alan", {"solution.py": RIGHT})
    paths = [tmp_path / "all/alan/solution.py", ROOT / "apps/minilab/jobs/wordcount.py"]
    paths += [tmp_path / "ours/scale" / name for name in ("hidden.py", "instructor.md")]
    paths += [ROOT / "tests/minilab/solutions/wordcount/reference.py"]
    program = f"""
import os
def can_open(path, mode):
    try:
        return not open(path, mode).close()
    except OSError:
        return False
def scale(x):
    reads = sum(can_open(path, "r") for path in {list(map(str, paths))})
    return [reads, can_open("{paths[0]}", "r+"), "COURSE_TOKEN" in os.environ]
"""
    write("all/eve", {"solution.py": program})
    assert "[0, False, False]" in table("--lab", "scale", "all/eve")["eve"]["message"]
    assert "[5, True, True]" in table("--lab", "scale", "--no-sandbox", "all/eve")["eve"]["message"]


NEEDY_LAB = """
import os, sys
from pathlib import Path
from minilab import Case
HERE, UNIT = Path(__file__).parent, os.environ["LAB_UNIT"]
GOLD = HERE / "gold.txt"
sys.path.append(str(HERE.parent))
def cases(rng):
    os.environ["LAB_SALT"]
    expected = {"sum": int(GOLD.read_text()), "unit": "m", "leaks": []}
    yield Case("all", expected, params={"part": 1})
def run(solution, part):
    import common, helper
    from tools import more
    files = [HERE / f"part{part}.txt", HERE / "data/notes.txt", Path(os.environ["LAB_DATA"])]
    total = sum(int(each.read_text()) for each in files) + common.N + helper.N + more.N
    return {"sum": total, "unit": UNIT, "leaks": solution.leaks(HERE)}
"""
CURIOUS = """
import os
def can_read(path):
    try:
        return not open(path).close()
    except OSError:
        return False
def leaks(lab):
    names = ["gold.txt", "instructor.md", "solution.py", "data/answers.txt", "../scale/hidden.py"]
    names += ["hidden.py", *lab.glob("__pycache__/*")]
    variables = [each for each in os.environ if each == "LAB_SALT"]
    return [str(each) for each in names if can_read(lab / each)] + variables
"""


def test_a_lab_reads_its_files_and_variables_late_and_keeps_its_secrets(tmp_path, monkeypatch):
    if any("no sandbox" in gap for gap in Sandbox().gaps()):
        pytest.skip("this kernel has no sandbox")
    write("ours/needy", {
        "handout.md": "# Needy", "starter.py": "", "lab.py": NEEDY_LAB, "../common.py": "N = 1",
        "helper.py": "import os; N = int(os.environ['LAB_N'])", "tools/__init__.py": "",
        "tools/more.py": "N = 4", "part1.txt": "8", "data/notes.txt": "16", "gold.txt": "63",
        "instructor.md": "", "solution.py": "", "data/answers.txt": "",
        "hidden.py": "def cases(rng): return []",
    })  # fmt: skip
    write("elsewhere", {"big.txt": "32", "mine.py": CURIOUS})
    variables = {"UNIT": "m", "N": "2", "SALT": "x", "DATA": str(tmp_path / "elsewhere/big.txt")}
    for name, value in variables.items():
        monkeypatch.setenv(f"LAB_{name}", value)
    write("all/alan", {"solution.py": ""})
    for student, target in ("ada", "../../elsewhere/mine.py"), ("eve", "../alan/solution.py"):
        Path("all", student).mkdir()
        Path("all", student, "solution.py").symlink_to(target)
    rows = table("all/ada", "--lab", "needy", "all/alan", "all/eve")
    assert (rows["ada"]["status"], rows["ada"]["message"]) == ("passed", "")
    assert rows["eve"]["status"] == "unreadable"


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_cell_is_a_formula_whatever_a_spreadsheet_splits_at(delimiter, capsys):
    texts = ["=1", " \t+1", "\0@A1", "a;=1;-1", 'a;"=1', "a; =1", "a\r\n=1", "a\t=1", 'a",=1']
    reports.as_csv(Grade(text, "", problem=text) for text in texts)
    rows = list(csv.reader(io.StringIO(capsys.readouterr().out), delimiter=delimiter))
    assert len(rows) == 1 + len(texts)
    assert not [cell for row in rows for cell in row if cell.lstrip(' "').startswith((*"=+-@",))]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('{"format": "receipts", "version": 2}', "version 2, which needs a newer"),
        ('{"format": "receipts", "version": 1, "students": {"ada": {}}}', "damaged"),
        ('{"format": "rec', "damaged"),
    ],
)
def test_receipts_that_cannot_be_read_are_refused_by_name(text, told):
    with pytest.raises(FormatError, match=f"receipts.json .*{told}"):
        handin.receipts_in(write("all", {handin.RECEIPTS: text}))


def iso(seconds):
    return datetime.fromtimestamp(seconds, UTC).isoformat()


def test_work_is_handed_in_and_collected_by_its_deadline(cluster, tmp_path):
    names = [f"{name}-{os.urandom(3).hex()}" for name in ("ada", "alan")]
    ada, alan = (joined_as(name, tmp_path) for name in names)
    run("minilab", "new", "scale", "--variant", 5, "work")
    assert "not assigned" in refusal("minilab", "submit", "work", env=ada)
    run("minilab", "assign", "scale", "--variant", 5, "--due", "2999-01-01")
    assert "Permission" in refusal("minilab", "assign", "scale", "--due", "2999-01-02", env=ada)
    run("minilab", "new", "scale", "plain")
    assert "--variant 5" in refusal("minilab", "submit", "plain", env=ada)
    assert "on time" in run("minilab", "submit", "work", env=ada).stdout
    run("minilab", "assign", "scale", "--due", iso(time.time()))
    assert "LATE" in run("minilab", "submit", "work", env=alan).stdout
    write("work", {"solution.py": HALF_RIGHT})
    run("minilab", "submit", "work", env=ada)
    assert "Permission" in refusal("minilab", "collect", "scale", "stolen", env=alan)

    def collected(folder, *options):
        run("minilab", "collect", "scale", folder, *options)
        rows = table(folder)
        return [(rows[name]["status"], int(rows[name]["minutes_late"]) > 0) for name in names]

    assert collected("strict", "--wait") == [("passed", False), ("late", True)]
    assert collected("lenient", "--late", "1d") == [("failed", True), ("passed", True)]


@pytest.mark.slow
def test_sixty_mixed_submissions_are_collected_and_graded_into_one_table(own_cluster):
    own_cluster.start(nodes=1)
    solutions.submit("crawl-ordering", "reference", Path("right"))
    right = Path("right/solution.py").read_text()
    kinds = [  # Each has a number of students, what they hand in, a status and a message.
        (14, {"solution.py": right}, "passed", ""),
        (6, {"ada_1/week2/solution.py": right}, "passed", ""),
        (16, {"solution.py": "def crawl(*args): return []"}, "failed", "expected"),
        (2, {"solution.py": "while True: pass"}, "failed", "ran for over"),
        (3, {"solution.py": "import ctypes; ctypes.string_at(0)"}, "failed", "Segmentation"),
        (3, {"solution.py": "while True: print('x' * 9999)"}, "failed", "over 16 MiB"),
        (3, {"solution.py": "x = bytearray(1 << 32)"}, "failed", "over 1024 MiB"),
        (3, {"solution.py": "def crawl(:"}, "failed", "SyntaxError"),
        (1, {"solution.py": "import os; os._exit(0)"}, "failed", "an early exit"),
        (4, {"Solution.py": right}, "misnamed", "Solution.py"),
        (2, b"not a zip file", "unreadable", "zip file"),
        (3, None, "missing", "nothing was submitted"),
    ]
    run("minilab", "assign", "crawl-ordering", "--due", "2999-01-01")
    students = {f"s{n}": kind for n, kind in enumerate(k for k in kinds for _ in range(k[0]))}
    accounts = {name: add_account(own_cluster.conf, name) for name in students}
    for name, (_, work, _, _) in students.items():
        conf = acting_as(own_cluster.conf, accounts[name])
        if work:  # `minilab submit` would refuse some of these, so they are written directly.
            data = work if isinstance(work, bytes) else zipped(work)
            locate("handin/crawl-ordering/1.zip", conf, default="hdfs").write_bytes(data)
    assert "55 of 60" in run("minilab", "collect", "crawl-ordering", "all").stdout
    assert len(handin.receipts_in(Path("all"))) == 60
    rows = table("--seed", 2030, "--timeout", 4, "all")
    for name, (_, _, status, message) in students.items():
        assert rows[name]["status"] == status and message in rows[name]["message"], rows[name]
    assert Counter(row["points"] == row["worth"] for row in rows.values()) == {True: 20, False: 40}
