"""What the wrapper generators share."""

from __future__ import annotations

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path


class Policy:
    """A policy.txt: each line is a meaning and the calls that have it, as shell patterns."""

    def __init__(self, path: Path) -> None:
        self.patterns: dict[str, list[str]] = {}
        for line in path.read_text().splitlines():
            if words := line.partition("#")[0].split():
                self.patterns.setdefault(words[0], []).extend(words[1:])

    def means(self, meaning: str, name: str) -> bool:
        return any(fnmatchcase(name, pattern) for pattern in self.patterns[meaning])


def function(head: str, body: Iterable[str]) -> str:
    return head + "\n{\n" + "".join(f"\t{line}\n" for line in body) + "}\n"
