"""`nox` runs the checks that CI runs. `nox --list` shows the slower sessions."""

import os
import tempfile

import nox

nox.options.default_venv_backend = "uv|virtualenv"
# `openenv validate .` refuses a tree with symbolic links in it, but skips .venv.
nox.options.envdir = ".venv/nox"
nox.options.reuse_venv = "yes"
nox.options.sessions = ["lint", "tests"]

PROJECT = nox.project.load_toml("pyproject.toml")
LIGHT_EXTRAS = ".[duckdb,eval,mcp,openenv,parquet,postgres,skyrl]"
TEST_TOOLS = nox.project.dependency_groups(PROJECT, "test")
# Installed first and with pip, so that a build already chosen for the machine is the one that is used.
TORCH = "torch==2.13.0"


@nox.session
def lint(session):
    """ruff on all code, mypy on the source, and the import layers."""
    session.install("-e", ".[duckdb,eval,mcp,postgres]", *nox.project.dependency_groups(PROJECT, "lint"))
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("mypy")
    session.run("lint-imports")


@nox.session
def tests(session):
    """The test suite. Pass `-- --shared=DIR` to include the tests on public data sets."""
    session.install("-e", LIGHT_EXTRAS, *TEST_TOOLS)
    session.run("pytest", "-q", "-n", "auto", "--maxprocesses=4", "--dist=loadfile", *session.posargs)


@nox.session
def benchmarks(session):
    """Measures sqldojo and its peers: `-- --shared=DIR [NAME ...]`."""
    session.install("-e", ".[duckdb,openenv,parquet,postgres,skyrl]", "psutil")
    with session.chdir("tests"):
        session.run("python", "-m", "benchmarks", f"--from={session.invoked_from}", *session.posargs)


@nox.session(venv_backend="venv")
def trl(session):
    """GRPO steps on the CPU with a small real model."""
    session.install(TORCH)
    session.install("-e", ".[trl,openenv]", "matplotlib", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_trl.py", *session.posargs)


@nox.session(venv_backend="venv")
def learning(session):
    """Composes tasks, trains a small model on them and scores it. Takes the options of the recipe."""
    session.install(TORCH)
    session.install("-e", ".[trl]", "matplotlib")
    out = tempfile.mkdtemp(dir=session.create_tmp())
    session.run("python", "docs/examples/learn.py", f"--out={out}", *session.posargs)


@nox.session(venv_backend="venv")
def verl(session):
    """Rewards through verl's own loader and reward managers. No Ray is started."""
    session.install(TORCH)
    session.install("-e", ".[parquet]", "verl==0.9.1", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_verl.py", *session.posargs)


@nox.session
def inspect(session):
    """Inspect AI with its mock model."""
    session.install("-e", ".[inspect]", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_inspect.py", *session.posargs)


@nox.session(venv_backend="venv")
def model(session):
    """`sqldojo eval` against a small real model served on loopback."""
    session.install(TORCH)
    session.install("-e", ".[eval]", "transformers>=5.2,<6", *TEST_TOOLS)
    session.run("pytest", "-s", "tests/heavy/test_real_model.py", *session.posargs)


@nox.session
def verifiers(session):
    """An episode through verifiers' OpenEnv bridge, whose pins conflict with the openenv extra."""
    session.install("-e", ".[mcp]", "verifiers[openenv]==0.4.0", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_verifiers.py", *session.posargs)


@nox.session
def mcp2(session):
    """The MCP server on the SDK's second major version. openenv holds the test suite to the first."""
    session.install("-e", ".[mcp]", "mcp>=2", *TEST_TOOLS)
    session.run("pytest", "tests/trainers/test_mcp.py", "tests/test_readme.py", "-k", "mcp", *session.posargs)


@nox.session
def oldest_sqlglot(session):
    """Judging on the oldest sqlglot that is allowed. The test suite gets the newest."""
    session.install("-e", ".", "sqlglot==30.8.0", *TEST_TOOLS)
    session.run("pytest", "tests/judging", *session.posargs)


@nox.session
def newest_postgres(session):
    """The PostgreSQL tests on conda-forge's server, which micromamba installs."""
    session.install("-e", ".[postgres]", *TEST_TOOLS)
    with tempfile.TemporaryDirectory() as folder:
        # Under root, the server runs as another user.
        os.chmod(folder, 0o755)
        session.run(
            "micromamba", "create", "-qy", f"-p{folder}/env", "-cconda-forge", "postgresql", external=True
        )
        programs = {"SQLDOJO_POSTGRES_BIN": f"{folder}/env/bin"}
        session.run("pytest", "-q", "tests/engines/postgres", *session.posargs, env=programs)


@nox.session
def ray(session):
    """`sqldojo grade` on a local two-node cluster that loses a node."""
    session.install("-e", ".[ray]", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_ray.py", *session.posargs)


@nox.session
def packs(session):
    """`import`, `bugs` and `check` on Spider, and defog on PostgreSQL: `-- --shared=DIR`."""
    session.install("-e", ".[postgres]", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_pack_checks.py", "tests/heavy/test_defog.py", *session.posargs)


@nox.session
def dockerfile(session):
    """The Dockerfile's commands in a clean environment, with no Docker engine."""
    session.install("-e", ".", *TEST_TOOLS)
    session.run("pytest", "tests/heavy/test_dockerfile.py", *session.posargs)
