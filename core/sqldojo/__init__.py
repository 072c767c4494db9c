"""The sqldojo kernel: all that a plugin author imports. The names are listed in `sqldojo.public`."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from sqldojo.public import *  # noqa: F403
else:
    # Loaded on first use, so that worker processes start without anyio and pluggy.
    def __getattr__(name: str) -> object:
        public = import_module("sqldojo.public")
        if name != "__all__" and name not in public.__all__:
            raise AttributeError(f"module 'sqldojo' has no attribute {name!r}")
        return getattr(public, name)
