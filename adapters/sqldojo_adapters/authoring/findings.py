"""What checking a pack finds."""

from collections import Counter
from typing import Literal

from msgspec import Struct

ErrorCode = Literal[
    "malformed",
    "missing_field",
    "reference_fails",
    "reference_rejected",
    "broken_query_correct",
    "unplayable",
    "split_straddled",
]
WarningCode = Literal[
    "returns_nothing",
    "absent_constant",
    "rests_on_tie",
    "nulls_first",
    "reads_clock",
    "low_strength",
    "hint_reveals_reference",
]


class Finding(Struct, frozen=True):
    task_id: str | None
    """None if the fault stops the pack from loading. The message then names the file and the task."""
    code: ErrorCode | WarningCode
    message: str

    def __str__(self) -> str:
        return f"{self.task_id + ': ' if self.task_id else ''}{self.message} [{self.code}]"


class CheckReport(Struct, frozen=True):
    """Findings in the pack's order. An error makes a task unfit to play; a warning makes it doubtful."""

    pack: str
    tasks: int
    mean_strength: float | None
    """Over the tasks whose references have mutants; None if there are none."""
    errors: list[Finding]
    warnings: list[Finding]

    @property
    def clean(self) -> bool:
        return not self.errors and not self.warnings

    def __str__(self) -> str:
        lines = [f"error: {finding}" for finding in self.errors]
        lines += [f"warning: {finding}" for finding in self.warnings]
        counts = Counter(finding.code for finding in (*self.errors, *self.warnings))
        lines += [f"{count:>6} {code}" for code, count in counts.most_common()]
        sizes = {"task": self.tasks, "error": len(self.errors), "warning": len(self.warnings)}
        summary = [f"{count} {noun}{'s' * (count != 1)}" for noun, count in sizes.items()]
        if self.mean_strength is not None:
            summary.append(f"mean strength {self.mean_strength:.1%}")
        return "\n".join([*lines, f"{self.pack}: {', '.join(summary)}"])
