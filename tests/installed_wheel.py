"""The Python package in new virtual environments. Only `make test-install` runs this, after
`make package`: it compiles the library again, and pip fetches the build back end."""

import shutil
import sys
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from support import ROOT, manual, spark
from support.installed import RELEASE, check_main_job, run

JOB = """
import sys, floodmark
from importlib import metadata, resources
assert floodmark.__version__ == metadata.version("floodmark") and not metadata.requires("floodmark")
assert all((resources.files("floodmark") / name).is_file() for name in ("py.typed", "_native.pyi"))
loaded = {line.split()[-1] for line in open("/proc/self/maps") if "libfloodmark" in line}
assert loaded and all(path.startswith(sys.prefix) for path in loaded), loaded

table = floodmark.open("from_python", allow_missing=True)
table.append("users.csv")
table.create_index("id")
table.update("names.csv", key="id")
assert table.maintain(full=True)["refresh"]["ranges_kept"] == 1
table.scan(where="id = 2").export(sys.stdout.buffer, "csv")
"""


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_main_job_runs_from_a_new_environment(source, tmp_path):
    (wheel,) = (RELEASE / "dist").glob("floodmark-*-cp311-abi3-*.whl")
    package = wheel if source == "wheel" else f"git+{ROOT.as_uri()}"
    programs = tmp_path / "venv" / "bin"
    run(sys.executable, "-m", "venv", "venv", cwd=tmp_path)
    run(programs / "pip", "install", "-qq", "--disable-pip-version-check", package, cwd=tmp_path)
    check_main_job(programs / "floodmark", tmp_path)
    assert run(programs / "python", "-I", "-c", JOB, cwd=tmp_path) == "id,name\n2,Grace\n"


def test_the_wheel_reaches_sparks_executors_as_the_manual_says(flights, tmp_path):
    (wheel,) = (RELEASE / "dist").glob("floodmark-*-cp311-abi3-*.whl")
    shutil.copy(wheel, tmp_path)
    pq.write_table(flights.slice(0, 1000), tmp_path / "flights.parquet")
    run(RELEASE / "floodmark", "append", "db.db/flights", "flights.parquet", cwd=tmp_path)
    (tmp_path / "job.py").write_text(manual.program("docs/spark.md", "python"))
    spark.write_settings(tmp_path / "spark-defaults.conf", spark.SETTINGS)

    script = f"PATH='{Path(sys.executable).parent}':$PATH\n" + manual.program("docs/spark.md", "sh")
    manual.shell(script, tmp_path, SPARK_CONF_DIR=tmp_path, **spark.variables(tmp_path))

    assert len(list(tmp_path.glob("db.db/flights/index/*"))) == 1
