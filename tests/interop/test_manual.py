"""The main job on a real site, with wget and NetworkX as the oracles."""

import subprocess

from tests.support.commands import run
from tests.support.crawls import distance_from_networkx, exported
from tests.support.outside import manual, program
from tests.support.web import serving


def test_the_postgresql_manual_is_crawled_whole_and_ranked_right(cluster, tmp_path):
    wget = [program("wget"), "--no-proxy", "-q", "-r", "-l", "inf", "-nH", "-P", tmp_path]
    with serving(manual("postgresql-doc-15")) as site:
        subprocess.run([*wget, f"{site.url}/index.html"])
        top = run("minisearch", "run", "postgresql", f"{site.url}/index.html").stdout
    reached = {f"{site.url}/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*.html")}
    pages = exported("postgresql")
    assert len(reached) > 1000 and {page["url"] for page in pages} == reached
    assert distance_from_networkx(pages, exported("postgresql", "links")) < 1e-6
    assert f"{site.url}/index.html" in top.splitlines()[0]
