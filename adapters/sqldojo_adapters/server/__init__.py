"""The OpenEnv server. `uvicorn sqldojo_adapters.server:app` serves the installed packs."""

from sqldojo_adapters.server.application import Application, create_app

__all__ = ["Application", "app", "create_app"]

app: Application


def __getattr__(name: str) -> Application:
    # Made on first use, so that importing `create_app` neither reads the environment nor builds a second app.
    if name != "app":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    global app
    app = create_app()
    return app
