"""What decides a resolution besides its requirements."""

from dataclasses import dataclass
from datetime import date
from typing import Self

from packaging.utils import canonicalize_name

from swe_tasks.task.manifest import Runtime


@dataclass(frozen=True)
class Terms:
    """The Python and the day for which requirements are resolved."""

    python: str = ""  # empty: any of 3.11 and later, as the runner has it
    as_of: date | None = None
    provided: tuple[str, ...] = ()  # distributions that never come from the index
    undated: tuple[str, ...] = ()  # distributions of which any release will do

    @classmethod
    def of(cls, runtime: Runtime) -> Self:
        provided = tuple(sorted(map(canonicalize_name, runtime.provides)))
        undated = tuple(sorted(map(canonicalize_name, runtime.undated)))
        return cls(runtime.python, runtime.as_of, provided, undated)

    @property
    def key(self) -> list[str]:
        """Their part of a resolution's key in `base.lock`."""
        words = [f"--provided={name}" for name in self.provided]
        words += [f"--undated={name}" for name in self.undated]
        if self.python:
            words.append(f"--python={self.python}")
        if self.as_of:
            words.append(f"--as-of={self.as_of}")
        return words


NO_TERMS = Terms()
