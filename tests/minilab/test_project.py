"""The project lab on a cluster, in C++, and its experiments."""

import csv
import re
import socket
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import urldefrag, urljoin

import networkx
import pytest
from lxml import etree

from minihadoop import UsageError
from minihadoop.fs import locate
from minilab import catalogue
from minilab.case_runner import Limits, run_case
from minilab.checker import first_difference
from minilab.project import fetch, links_in
from minilab.project.chart import ticks
from minilab.project.command import check_address
from minilab.project.experiments import skewed_graph
from minilab.project.web import Web, serving
from tests.support import outside, solutions
from tests.support.commands import refusal, run

LAB = "search-engine"
COMPUTE = """
        double rank = 1.0 / num_vertices;
        if (getSuperstep() >= 2 && *(const double*)getAggrGlobal(CHANGE) < 1e-10)
            return voteToHalt();
        if (getSuperstep() >= 1) {
            double arrived = *(const double*)getAggrGlobal(DANGLING) / num_vertices;
            for (; !messages->done(); messages->next()) arrived += messages->getValue();
            rank = 0.15 / num_vertices + 0.85 * arrived;
            double change = fabs(rank - getValue());
            accumulateAggr(CHANGE, &change);
        }
        *mutableValue() = rank;
        if (int64_t links = getOutEdgeIterator().size()) sendMessageToAllNeighbors(rank / links);
        else accumulateAggr(DANGLING, &rank);
"""


@pytest.fixture
def solved(tmp_path, monkeypatch):
    catalogue.find(LAB).create_workspace(tmp_path / "work")
    monkeypatch.chdir(solutions.submit(LAB, "reference", tmp_path / "work"))


def switch_to_cpp():
    outside.program("g++")
    program = Path("pagerank.cc")
    program.write_text(re.sub(r"throw .*", COMPUTE, program.read_text()))
    with open("solution.py", "a") as file:
        file.write('PageRank = "pagerank.cc"\n')


def test_the_links_that_a_page_writes_lead_to_the_urls_that_it_was_generated_from():
    web = Web(3, 5, "private")
    written = {url: links_in(web.html(url)) for url in web.links}
    for url, links in written.items():
        assert [urldefrag(urljoin(url, link)).url for link in links] == web.links[url]
    assert any(link.startswith("../") and "#" in link for it in written.values() for link in it)


def test_the_generated_graph_has_every_vertex_and_no_repeated_edge():
    edges = skewed_graph(200, seed=1)
    assert {target for _, target in edges} == set(range(200))
    assert len(set(map(tuple, edges))) == len(edges) > 1500


@pytest.mark.parametrize("largest", [0, 0.037, 1, 6, 8, 23.9, 720, 10**6])
def test_an_axis_has_a_few_ticks_that_cover_the_data(largest):
    found = ticks(largest)
    assert found[0] == 0 and found[-2] <= (largest or 1) <= found[-1] and 4 <= len(found) <= 9


def test_a_wrong_folder_a_huge_web_and_a_broken_solution_are_refused(solved):
    assert "`minilab new search-engine`" in refusal("minilab", "project", "rank", "..", status=2)
    assert "10,000 hosts" in refusal("minilab", "project", "crawl", "--hosts", 10**9, status=2)
    Path("solution.py").write_text("Round = Count = PageRank = None")
    assert "must define Number" in refusal("minilab", "project", "crawl")


@pytest.mark.parametrize(
    ("address", "told"),
    [("0.0.0.0", "which machine"), ("::1", "4 octets"), ("127.0.0.9", "Cannot assign")],
)
def test_an_address_that_the_nodes_could_not_use_is_refused(address, told, monkeypatch):
    monkeypatch.setattr(socket, "create_server", Mock(side_effect=OSError("Cannot assign")))
    with pytest.raises(UsageError, match=f"--listen needs an IPv4 address.*{told}"):
        check_address(address)


def test_a_task_that_cannot_reach_the_web_points_at_listen(monkeypatch):
    with serving(Web(0, 1, "private")) as server:
        task = SimpleNamespace(is_map=False, index=0, params={"web": server.server_address})
        assert "<title>" in fetch(task, "http://host1.test/")
        monkeypatch.setattr(socket, "create_connection", Mock(side_effect=ConnectionRefusedError))
        with pytest.raises(ConnectionError, match="--listen"):
            fetch(task, "http://host1.test/")


@pytest.mark.slow
def test_a_variant_runs_on_the_cluster_with_the_web_at_another_address(tmp_path, cluster):
    (lab := catalogue.find(LAB, 3)).create_workspace(tmp_path / "work")
    solution = solutions.submit(LAB, "reference", tmp_path / "work", 3) / "solution.py"
    fetching = "        if (html := fetch("
    at_that_address = '        assert self.task.params["web"][0] == "127.0.0.2"\n'
    solution.write_text(solution.read_text().replace(fetching, at_that_address + fetching))

    def step(*args, command=run, **options):
        return command("minilab", "project", *args, cwd=solution.parent, **options)

    assert "Stored 12 pages" in step("crawl", "--hosts", 1, "--listen", "127.0.0.2").stdout
    assert "IPv4" in step("crawl", "--listen", "127.0.0.1:80", command=refusal, status=2)
    assert "Numbered 12 pages" in step("number").stdout  # So the refusal deleted nothing.
    assert re.search(r"add up to 1.000000.*\n.* http://host1.test/\n", step("rank").stdout)
    solutions.submit(LAB, "reference", solution.parent)
    assert f"count up from {lab.task()['first_id']}" in step("number", command=refusal)
    locate("minilab-project", cluster.conf, default="hdfs").delete(recursive=True)


@pytest.mark.slow
def test_the_steps_rank_the_web_on_the_cluster_in_both_languages(solved, cluster):
    assert "run `minilab project number` first" in refusal("minilab", "project", "rank")
    assert "Stored 48 pages" in run("minilab", "project", "crawl", "--hosts", 4).stdout
    assert "Numbered 48 pages" in run("minilab", "project", "number").stdout
    graph = networkx.DiGraph(Web(0, 4, "private").links)
    graph.remove_nodes_from([url for url in graph if re.search("private|gone", url)])
    expected = networkx.pagerank(graph, tol=1e-12)

    def check_ranks():
        best = re.findall(r"  (\S+)  (http\S+)", run("minilab", "project", "rank").stdout)
        assert [url for _, url in best] == sorted(expected, key=expected.get, reverse=True)[:10]
        assert all(float(rank) == pytest.approx(expected[url], abs=1e-6) for rank, url in best)

    check_ranks()
    switch_to_cpp()
    check_ranks()
    locate("minilab-project", cluster.conf, default="hdfs").delete(recursive=True)


@pytest.mark.slow
def test_a_vertex_in_cpp_is_graded_too(solved):
    switch_to_cpp()
    lab = catalogue.find(LAB)
    case = lab.cases(0)[-1]
    result = run_case(lab, Path.cwd(), case, Limits(None, 1024))
    assert not result.error and first_difference(case, result.pairs) is None, result


@pytest.mark.slow
def test_the_experiments_draw_what_they_measured(solved):
    run("minilab", "project", "experiments", "--hosts", 3, "--vertices", 100)
    rows = {}
    for name in "crawl", "pagerank":
        _, *rows[name] = csv.reader(Path(f"results/{name}.csv").read_text().splitlines())
        assert len(etree.parse(f"results/{name}.svg").findall("{*}circle")) == len(rows[name])
    assert {curve: pages for curve, _, pages in rows["crawl"]} == {"1 node": "36", "3 nodes": "36"}
    assert [workers for _, workers, _ in rows["pagerank"]] == 2 * ["1", "2", "4", "6"]
    assert all(float(seconds) > 0 for _, _, seconds in rows["pagerank"])
