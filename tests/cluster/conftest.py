import pytest


@pytest.fixture(scope="module")
def cluster():
    """Two nodes of one core each."""
    from bench.local_ray import local_cluster

    with local_cluster(2):
        yield
