"""A fingerprint of the kernels' sources. The build runs this file to record it."""

import sys
import zlib
from pathlib import Path

CHECKOUT = Path(__file__).parents[2]


def fingerprint() -> str | None:
    """Return a checksum of ``src/``, or None where this file is not in a checkout."""
    if not (CHECKOUT / "src" / "loops.pxd").exists():
        return None
    checksum = 0
    for path in sorted((CHECKOUT / "src").rglob("[!.]*")):
        if path.suffix in {".pyx", ".pxd", ".pxi", ".c", ".h", ".build"}:
            checksum = zlib.crc32(path.read_bytes(), checksum)
    return f"{checksum:08x}"


if __name__ == "__main__":
    print(f"VERSION = {sys.argv[1]!r}\nFINGERPRINT = {fingerprint()!r}")
