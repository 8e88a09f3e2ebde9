import pytest

from minihadoop.mapreduce import Runner


@pytest.fixture(scope="session")
def _local_runner():
    with Runner("local") as runner:
        yield runner


@pytest.fixture(params=["cluster", "local", "inline"])
def runner(request):
    if request.param == "local":
        return request.getfixturevalue("_local_runner")
    if request.param == "cluster":
        request.getfixturevalue("cluster")
    return Runner(request.param)


@pytest.fixture
def root(runner, request, tmp_path):
    """A folder on the runner's own file system, with a space in its name."""
    base = request.getfixturevalue("dfs") if runner.kind == "cluster" else runner.locate(tmp_path)
    return base / "my data"
