"""Usage: generate.py GOPY FOLDER. Has gopy write the sources of pmr._bridge, ready for `go build`.

gopy's output differs from run to run, so it is not committed. It is cut down to Python's stable
ABI, so that one build serves every Python, and links to no libpython.
"""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]

CGO_FLAGS = """\
#cgo CFLAGS: -std=gnu11 -w -DPy_LIMITED_API=0x030a0000 -Werror=implicit-function-declaration
#cgo LDFLAGS: -Wl,--unresolved-symbols=ignore-all
"""
EXPORTS = "{ global: PyInit__bridge; GoPyInit; local: *; };\n"


def edit(path: Path, *changes: tuple[str, str]) -> None:
    """Replace each pattern, which must occur."""
    text = path.read_text()
    for pattern, replacement in changes:
        text, count = re.subn(pattern, replacement, text, flags=re.MULTILINE | re.DOTALL)
        if not count:
            sys.exit(f"{path} lacks {pattern!r}; go.mod must name the gopy that this was made for")
    path.write_text(text)


def run(*command: str | Path, folder: Path) -> None:
    """Show the command's output only if it fails."""
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stdout + done.stderr)


def generate(gopy: str, folder: Path) -> None:
    """Fill the folder anew."""
    shutil.rmtree(folder, ignore_errors=True)
    options = "-no-make", "-name=bridge", f"-vm={sys.executable}", f"-output={folder}"
    run(gopy, "gen", *options, "./python/bridge", folder=ROOT)

    # gopy binds slices of every basic type, which nothing uses and which take seconds to compile.
    edit(folder / "build.py", (r"^mod\.add_function\('Slice_.*?\n", ""))
    edit(
        folder / "bridge.go",
        (r"(^#cgo [^\n]*\n)+", CGO_FLAGS),
        (r"^import \($", 'import (\n\t"unsafe"'),  # all that goimports would add
        (r"^static inline int gopy_method_check.*?^}\n", ""),
        (r"^func complex\d+\w+\(.*?^}\n", ""),
        (r"^(//export Slice_\w+\n)?func (\w+_)?Slice_\w+\(.*?^}\n", ""),
    )
    run(sys.executable, "build.py", folder=folder)
    edit(
        folder / "bridge.c",
        (r"PyAsyncMethods\*", "void*"),
        ('"bridge_go.h"', '"_cgo_export.h"'),
    )
    (folder / "exports.map").write_text(EXPORTS)

    # A workspace, since the folder lies outside the module.
    (version,) = re.findall(r"^go .*\n", (ROOT / "go.mod").read_text(), re.MULTILINE)
    (folder / "go.mod").write_text(f"module pmr/python/extension\n{version}")
    root = json.dumps(str(ROOT), ensure_ascii=False)
    (folder / "go.work").write_text(f"{version}use .\nuse {root}\n")


if __name__ == "__main__":
    generate(sys.argv[1], Path(sys.argv[2]))
