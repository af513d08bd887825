"""Fails when the headers have a call that the rules may need, and neither a hook nor policy.txt accounts for it."""

from __future__ import annotations

import os
import re
import sys
from pathlib import Path

SOURCE_DIR = Path(os.environ["SOURCE_DIR"])
sys.path.insert(0, str(SOURCE_DIR / "scripts"))

from driver_api import Entry, parse_entries  # noqa: E402
from generate_wrappers import Generator  # noqa: E402
from generating import Policy  # noqa: E402

DOES_WORK = re.compile(
    r"Launch|Memcpy|Cpy|Copy(?!Attributes)|Memset|Alloc|Free|Capture|Wait|Synchronize|Signal|Map(?![a-z])|Unmap"
    r"|^cuMem(Create|Release|Import)|^cuGraphAdd|^cuGraph\w*Node(Set|Exec)|^cuGraphExec\w*(Set|Update)"
)
MEANINGS = ("creates", "destroys", "idle", "enqueues", "unaddressed", "structural", "namesake")


def matters(entry: Entry) -> bool:
    takes_stream = any(parameter.type == "CUstream" for parameter in entry.parameters)
    return not re.search(r"Get|IsCapturing", entry.family) and (takes_stream or bool(DOES_WORK.search(entry.family)))


def is_32_bit(entry: Entry) -> bool:
    """A variant from before CUDA 3.2, which cannot describe a 64-bit process's memory."""
    narrow = re.compile(r"CUdeviceptr_v1|CUDA_MEMCPY[23]D_v1|unsigned int (ByteCount|bytesize)")
    return any(narrow.search(parameter.declaration) for parameter in entry.parameters)


def unaccounted(headers: str) -> list[str]:
    cuda = SOURCE_DIR / "src/cuda"
    hooks = "\n".join(path.read_text() for path in cuda.glob("hooks/*.c"))
    generator = Generator(parse_entries(headers), Policy(cuda / "policy.txt"), hooks)
    return [
        entry.name
        for entry in generator.entries
        if matters(entry)
        and not (generator.hook(entry) or is_32_bit(entry) or any(generator.means(m, entry) for m in MEANINGS))
    ]


def main() -> None:
    headers = (Path(os.environ["BUILD_DIR"]) / "generated/headers.i").read_text()
    known = unaccounted(headers)
    additions = {
        "cuLaunchMany": "CUfunction f",
        "cuMemFreeAll": "void",
        "cuScatter": "CUdeviceptr dst, CUstream hStream",
        "cuGraphAddSortNode": "CUgraph graph",
    }
    later = headers + "".join(f"CUresult {name}({parameters});" for name, parameters in additions.items())
    results = {
        "every call is accounted for": known,
        "a new call is noticed": sorted(additions.keys() - unaccounted(later)),
    }
    print(f"1..{len(results)}")
    for number, (title, wrong) in enumerate(results.items(), 1):
        print(f"{'not ok' if wrong else 'ok'} {number} - {title}")
        for name in wrong:
            print(f"# {name}")


if __name__ == "__main__":
    main()
