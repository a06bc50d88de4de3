"""A Ray cluster of one-core nodes on this machine, which talks to no other."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest.mock import patch

import ray
from ray._private import ray_constants
from ray.cluster_utils import Cluster

LOOPBACK = "127.0.0.1"


@contextmanager
def local_cluster(nodes: int) -> Iterator[None]:
    """Starts the nodes, and connects this process and its children to them."""
    with tempfile.TemporaryDirectory() as home:
        # Without this file, Ray asks the clouds' metadata servers where it is, even with its usage
        # reports off.
        Path(home, "ray_bootstrap_config.yaml").write_text("{}")
        variables = {
            "HOME": home,
            # A node times out if each of its many processes has to compile Ray's modules.
            "PYTHONDONTWRITEBYTECODE": "",
            "RAY_TMPDIR": home,
            "RAY_USAGE_STATS_ENABLED": "0",
            # Otherwise it sends one report, to say that they are off.
            "RAY_USAGE_STATS_REPORT_URL": "",
            # Despite its name, this keeps Ray on loopback anywhere. Ray reads it on import.
            ray_constants.ENABLE_RAY_CLUSTERS_ENV_VAR: "0",
        }
        with (
            patch.dict(os.environ, variables),
            patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),
        ):
            cluster = Cluster()
            try:
                for _ in range(nodes):
                    cluster.add_node(num_cpus=1, node_ip_address=LOOPBACK, include_dashboard=False)
                os.environ["RAY_ADDRESS"] = cluster.address
                ray.init(_node_ip_address=LOOPBACK)
                yield
            finally:
                ray.shutdown()
                cluster.shutdown()
