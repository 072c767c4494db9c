"""Making packs and checking them. `check_pack` is `sqldojo check` for a pack author's tests."""

from sqldojo_adapters.authoring.checks import check_pack
from sqldojo_adapters.authoring.findings import CheckReport, Finding

__all__ = ["CheckReport", "Finding", "check_pack"]
