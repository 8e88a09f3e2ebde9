import os

import pytest


@pytest.fixture
def name(cluster):
    return f"crawl-{os.urandom(3).hex()}"
