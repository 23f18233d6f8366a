"""Using Floodmark as one who has installed it does: outside the checkout."""

import json
import os
import subprocess

from . import ROOT

# What is installed is never the sanitizers' build.
RELEASE = ROOT / "build"
USERS = "id,name\n1,Ada\n2,Mary\n3,Joan\n"


def run(*command, cwd, **variables):
    """Requires success, and returns the output."""
    environment = {**os.environ, **{name: str(value) for name, value in variables.items()}}
    result = subprocess.run(
        command, cwd=cwd, env=environment, capture_output=True, text=True, check=False, timeout=1800
    )
    assert result.returncode == 0, result.stdout + result.stderr
    assert "Traceback" not in result.stderr, result.stderr  # as of a thread, or of a destructor
    return result.stdout


def check_main_job(floodmark, folder):
    def report(*arguments):
        return json.loads(run(floodmark, *arguments, "--json", cwd=folder))

    (folder / "users.csv").write_text(USERS)
    (folder / "names.csv").write_text("id,name\n2,Grace\n")
    assert report("append", "job", "users.csv")["rows_appended"] == 3
    assert report("index", "create", "job", "id")["ranges_built"] == 1
    assert report("update", "job", "names.csv", "--key", "id")["rows_changed"] == 1
    maintained = report("maintain", "job", "--full")
    assert (maintained["compact"]["files_in"], maintained["refresh"]["ranges_kept"]) == (2, 1)
    assert report("scan", "job", "--where", "id = 2") == {"id": 2, "name": "Grace"}
