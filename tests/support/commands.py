"""The real command line, in a process of its own."""

import json
import os
import subprocess
import sys

GRAPHCREW = [sys.executable, "-m", "graphcrew"]


def graphcrew(*args, env=None, stdin=None, timeout=180):
    return subprocess.run(
        [*GRAPHCREW, *map(str, args)],
        env={**os.environ, **(env or {})},
        input=stdin or "",
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )


def graphcrew_json(*args, exit_code=0, **options):
    done = graphcrew(*args, "--json", **options)
    assert done.returncode == exit_code, done.stderr
    return json.loads(done.stdout)
