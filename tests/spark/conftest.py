import pytest

from support.spark import Cluster


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    started = Cluster(tmp_path_factory.mktemp("spark"))
    yield started
    started.close()


@pytest.fixture
def spark(cluster):
    return cluster.spark
