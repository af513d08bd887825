"""The CUDA driver's entry points, as the toolkit's preprocessed headers declare them."""

from __future__ import annotations

import re
from dataclasses import dataclass

DECLARATION = re.compile(r"\bCUresult (cu\w+) ?\(([^;]*)\) ?;")
PARAMETER = re.compile(r"(.*?) ?(\w+)")
NAME = re.compile(r"(\w+?)(?:_v(\d+))?(_ptsz|_ptds)?")


@dataclass(frozen=True)
class Parameter:
    type: str
    name: str


@dataclass(frozen=True)
class Entry:
    name: str
    family: str
    version: int
    per_thread: bool
    parameters: tuple[Parameter, ...]

    @property
    def signature(self) -> str:
        parameters = ", ".join(f"{p.type} {p.name}" for p in self.parameters)
        return f"CUresult {self.name}({parameters or 'void'})"


def parse_parameter(text: str) -> Parameter:
    match = PARAMETER.fullmatch(" ".join(text.replace("*", " * ").split()))
    if not match or not match[1]:
        raise SystemExit(f"cannot read the parameter '{text}' in the CUDA headers")
    return Parameter(match[1], match[2])


def parse_entry(name: str, parameter_list: str) -> Entry:
    match = NAME.fullmatch(name)
    assert match
    texts = [text for text in parameter_list.split(",") if text.strip() not in ("", "void")]
    return Entry(name, match[1], int(match[2] or 1), bool(match[3]), tuple(map(parse_parameter, texts)))


def parse_entries(headers: str) -> list[Entry]:
    """Sorted by name, as strcmp has it."""
    declarations = dict(DECLARATION.findall(" ".join(headers.split())))
    if "cuInit" not in declarations:
        raise SystemExit("the preprocessed CUDA headers do not declare cuInit")
    return [parse_entry(name, declarations[name]) for name in sorted(declarations)]
