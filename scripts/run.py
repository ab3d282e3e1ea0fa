"""Run a command in the clone's own environment, which is made in .venv first if need be.

    python3 scripts/run.py graphcrew ask --docs examples/docs "Who leads Project Undertow?"
    python3 scripts/run.py pytest

It needs nothing but Python, and changes none of that Python's packages.
"""

from __future__ import annotations

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
import urllib.request
from importlib.util import find_spec
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")


def main(command: list[str]) -> int:
    if not command:
        sys.exit(__doc__)
    try:
        install([] if command[0] == "graphcrew" else ["--group", "dev"])
    except (subprocess.CalledProcessError, OSError) as error:
        sys.exit(f"Could not install graphcrew in {VENV}: {error} See docs/install.md.")
    os.environ["PATH"] = f"{PROGRAMS}{os.pathsep}{os.environ.get('PATH', '')}"
    os.environ["VIRTUAL_ENV"] = str(VENV)
    if not (program := shutil.which(command[0])):
        sys.exit(f"There is no command {command[0]}. Try graphcrew, pytest or python.")
    if os.name == "posix":
        os.execv(program, [program, *command[1:]])
    return subprocess.call([program, *command[1:]])


def install(groups: list[str]) -> None:
    """Does nothing while the project's requirements are those that were last installed."""
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    receipt = VENV / "-".join(["installed", *groups[1:]])
    digest = hashlib.sha256(wanted + bytes(ROOT)).hexdigest()
    if receipt.is_file() and receipt.read_text() == digest:
        return
    print(f"Installing graphcrew in {VENV}. This happens once.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        uv = shutil.which("uv") or fetch_uv(Path(scratch))
        if not PROGRAMS.is_dir():
            # Given no Python, uv finds or fetches one that the project supports.
            python = ["--python", sys.executable] if (3, 11) <= sys.version_info[:2] <= (3, 13) else []
            quietly(uv, "venv", "--quiet", *python, VENV)
        project: list[str | Path] = [uv, "pip", "install", "--quiet", "--python", VENV, "-e", ".", *groups]
        try:
            quietly(*project, "-c", "constraints.txt")
        except subprocess.CalledProcessError:
            print("The tested versions did not install here. Trying the newest that fit.", file=sys.stderr)
            quietly(*project)
        if not shutil.which("uv"):
            shutil.copy(uv, PROGRAMS)  # The hints for installing an extra use it.
    receipt.write_text(digest)


def fetch_uv(scratch: Path) -> str:
    """Debian's Python may come with neither pip nor ensurepip."""
    pip: list[str | Path]
    if find_spec("pip"):
        pip = [sys.executable, "-m", "pip"]
    elif find_spec("ensurepip"):
        quietly(sys.executable, "-m", "venv", scratch / "pip")
        pip = [scratch / "pip" / PROGRAMS.name / "python", "-m", "pip"]
    else:
        urllib.request.urlretrieve("https://bootstrap.pypa.io/pip/pip.pyz", scratch / "pip.pyz")
        pip = [sys.executable, scratch / "pip.pyz"]
    quietly(*pip, "install", "--quiet", "--disable-pip-version-check", "--target", scratch / "uv", "uv")
    return str(next(path for path in (scratch / "uv").glob("*/uv*") if path.stem == "uv"))


def quietly(*command: str | Path) -> None:
    """Standard output is left to the user's command, which may print JSON."""
    subprocess.run(list(map(str, command)), cwd=ROOT, stdout=sys.stderr, check=True)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
