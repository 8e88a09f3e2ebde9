import json

import networkx

from tests.support.commands import run


def exported(name, what="pages", *options):
    lines = run("minisearch", "export", name, what, *options).stdout.split("\n")
    return [json.loads(line) for line in lines if line]


def distance_from_networkx(pages, links):
    """The L1 distance between our ranks and the oracle's, over the exported graph."""
    ranks = {page["id"]: page["rank"] for page in pages if page["duplicate_of"] is None}
    graph = networkx.DiGraph((link["from"], link["to"]) for link in links)
    graph.add_nodes_from(ranks)
    assert set(graph) == set(ranks) and graph.number_of_edges() == len(links)
    assert networkx.number_of_selfloops(graph) == 0
    expected = networkx.pagerank(graph, tol=1e-12, max_iter=1000)
    return sum(abs(ranks[id] - expected[id]) for id in ranks)


def titles(name):
    return [page["title"] for page in exported(name)]


def status(name):
    rows = map(json.loads, run("minisearch", "status", name, "--json").stdout.splitlines())
    return {(row["outcome"], row["reason"]): row["count"] for row in rows}


def why(name, url):
    return run("minisearch", "why", name, url).stdout


def groups(name):
    rows = map(json.loads, run("minisearch", "duplicates", name, "--json").stdout.splitlines())
    return [[row["representative"], *row["duplicates"]] for row in rows]
