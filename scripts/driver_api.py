"""The CUDA driver's entry points, as the toolkit's preprocessed headers declare them."""

from __future__ import annotations

import re
from dataclasses import dataclass

from declarations import Function, parse_functions

NAME = re.compile(r"(\w+?)(?:_v(\d+))?(_ptsz|_ptds)?")


@dataclass(frozen=True)
class Entry(Function):
    family: str
    version: int
    per_thread: bool


def entry_of(function: Function) -> Entry:
    match = NAME.fullmatch(function.name)
    assert match
    return Entry(function.result, function.name, function.parameters, match[1], int(match[2] or 1), bool(match[3]))


def parse_entries(headers: str) -> list[Entry]:
    entries = [entry_of(function) for function in parse_functions(headers, "cu") if function.result == "CUresult"]
    if not any(entry.name == "cuInit" for entry in entries):
        raise SystemExit("the preprocessed CUDA headers do not declare cuInit")
    return entries
