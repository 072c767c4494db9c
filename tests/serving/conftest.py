from pathlib import Path

import httpx
import pytest

from harness import PATIENCE, Stdio, serve
from pack_making import install_plugin


@pytest.fixture(scope="session")
def server(private_cache):
    """`sqldojo serve` as a user starts it."""
    with serve() as running:
        yield running
        assert "Traceback" not in running.output()


@pytest.fixture(scope="session")
def stdio(private_cache):
    with Stdio("--workers", 1) as running:
        yield running
        assert running.finish() == ([], 0)
        assert running.errors() == ""


@pytest.fixture(scope="session")
def with_probe(tmp_path_factory):
    """The environment of a process in which probe_plugin.py is installed."""
    site = tmp_path_factory.mktemp("site")
    install_plugin(site, "probe", Path(__file__).with_name("probe_plugin.py").read_text())
    return {"PYTHONPATH": site}


@pytest.fixture(scope="session")
def probe_server(private_cache, with_probe):
    with serve("--workers", 1, env=with_probe) as running:
        yield running


@pytest.fixture(scope="session")
def http(server):
    with httpx.Client(base_url=server.url, timeout=PATIENCE, trust_env=False, verify=False) as client:
        yield client
