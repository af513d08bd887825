"""Fails if a folder of src includes one that is not below it. Usage: check_includes.py FILE..."""

import re
import sys
from pathlib import Path

# Each may include those before it. docs/architecture.md says what they hold.
SHARED = ("base", "image", "report", "launch", "preload")
CUDA = ("", "devices", "state", "memory", "graphs", "operations", "rules", "guard", "runtime", "pytorch", "hooks")
CUDA_FOLDERS = tuple(str(Path("cuda", folder)) for folder in CUDA)
STACKS = (
    (*SHARED, *CUDA_FOLDERS),
    (*SHARED, "opencl"),
    # It takes the list of the driver's calls, to say which are newer than the build, and claims the GPU for DEVICES.
    ("base", "report", "cuda", "cuda/devices", "cli"),
    # It shares no checking logic with the rules.
    ("base", "image", "sim"),
)


def may_include(folder: str, other: str) -> bool:
    stack = next((stack for stack in STACKS if folder in stack), ())
    return other in ("generated", folder) or other in stack[: stack.index(folder) if stack else 0]


def main(paths: list[str]) -> int:
    wrong = [
        f"{path}: {folder} may not include {included}"
        for path in map(Path, paths)
        for folder in [str(path.parent.relative_to("src"))]
        for included in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE)
        if not may_include(folder, str(Path(included).parent))
    ]
    sys.stderr.writelines(f"{line}\n" for line in wrong)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
