"""The functions that a preprocessed C header declares."""

from __future__ import annotations

import re
from dataclasses import dataclass

# Commas inside parentheses belong to a callback's own parameters.
PARAMETER = re.compile(r"(?:[^,(]|\([^)]*\))+")


@dataclass(frozen=True)
class Parameter:
    declaration: str
    name: str

    @property
    def type(self) -> str:
        return self.declaration.removesuffix(self.name).strip()


@dataclass(frozen=True)
class Function:
    result: str
    name: str
    parameters: tuple[Parameter, ...]

    def signature(self, name: str, *leading: str) -> str:
        return f"{self.result} {name}({', '.join([*leading, *(p.declaration for p in self.parameters)]) or 'void'})"

    def arguments(self, *leading: str, prefix: str = "") -> str:
        return ", ".join([*leading, *(prefix + p.name for p in self.parameters)])

    def initializer(self) -> str:
        """For a structure that has a member for each parameter."""
        return "{ " + ", ".join(f".{p.name} = {p.name}" for p in self.parameters) + " }"


def parse_parameter(text: str) -> Parameter:
    text = " ".join(re.sub(r"(\w+) ?\[\d*\]", r"*\1", text).replace("*", " * ").split())
    match = re.search(r"\( \* (\w+) ?\)", text) or re.search(r" (\w+)$", text)
    if not match:
        raise SystemExit(f"cannot read the parameter '{text}' in the headers")
    return Parameter(text, match[1])


def parse_functions(headers: str, prefix: str) -> list[Function]:
    """Those whose names are `prefix` and then a capital, sorted by name as strcmp has it."""
    code = " ".join(re.sub(r"^#.*", "", headers, flags=re.MULTILINE).split())
    functions = {
        name: Function(
            result.strip(), name, tuple(parse_parameter(p) for p in PARAMETER.findall(rest) if p.strip() != "void")
        )
        for result, name, rest in re.findall(rf"\b(\w+(?: ?\* ?| ))({prefix}[A-Z]\w+) ?\(([^;]*)\) ?;", code)
    }
    return [functions[name] for name in sorted(functions)]
