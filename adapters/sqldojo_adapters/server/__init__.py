"""The OpenEnv server. `uvicorn sqldojo_adapters.server:app` serves the installed packs."""

from sqldojo_adapters.server.application import Application, create_app

app = create_app()

__all__ = ["Application", "app", "create_app"]
