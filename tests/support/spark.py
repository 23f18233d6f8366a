"""Spark clusters on loopback, each with two executor processes."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pyspark
from pyspark.sql import SparkSession

from . import ROOT
from .s3 import free_port

JARS = ROOT / ".cache" / "java" / "spark"
_WAIT_SECONDS = 300
# A short job never earns back the time of the JVM's second compiler.
_FRUGAL = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
SETTINGS = {
    "spark.master": "local-cluster[2,1,1024]",
    "spark.master.rest.enabled": "false",
    "spark.driver.memory": "1g",
    "spark.driver.host": "127.0.0.1",
    "spark.driver.extraJavaOptions": _FRUGAL,
    "spark.executor.extraJavaOptions": _FRUGAL,
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}


def variables(folder):
    """Those of a cluster on loopback, which keeps its files in the folder."""
    return {
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_HOME": str(_spark_home(folder / "home")),
        "SPARK_SCALA_VERSION": "2.13",
        "SPARK_LOCAL_DIRS": str(folder / "scratch"),
        "PYSPARK_PYTHON": sys.executable,
    }


def write_settings(path, settings):
    path.write_text("".join(f"{key} {value}\n" for key, value in settings.items()))


class Cluster:
    """With Paimon's connector: `db.name` is the table at `warehouse/db.db/name`. A process can
    start only one."""

    def __init__(self, folder):
        jars = list(JARS.glob("paimon-spark-*.jar"))
        if not jars:
            raise FileNotFoundError(f"{JARS} has no connector: run `make peers`")
        self.warehouse = folder / "ware house"
        os.environ.pop("PYTHONPATH", None)  # executors must get the package as the manual says
        os.environ.update(variables(folder))
        settings = SETTINGS | {
            **_shipping(folder),
            "spark.driver.extraClassPath": jars[0],
            "spark.executor.extraClassPath": jars[0],
            "spark.sql.shuffle.partitions": "2",
            "spark.sql.session.timeZone": "UTC",
            "spark.sql.warehouse.dir": folder / "unused",
            "spark.sql.extensions": (
                "org.apache.paimon.spark.extensions.PaimonSparkSessionExtensions"
            ),
            "spark.sql.catalog.paimon": "org.apache.paimon.spark.SparkCatalog",
            "spark.sql.catalog.paimon.warehouse": f"file:{self.warehouse}",
            "spark.sql.defaultCatalog": "paimon",
        }
        texts = {key: str(value) for key, value in settings.items()}
        self.spark = SparkSession.builder.config(map=texts).getOrCreate()
        self.spark.sparkContext.setLogLevel("ERROR")
        self.sql("CREATE DATABASE db")

    def sql(self, statement):
        return [tuple(row) for row in self.spark.sql(statement).collect()]

    def path(self, name):
        return self.warehouse / "db.db" / name

    def executors(self):
        """The ids of the executor processes, which are children of the JVM that we started."""
        driver = self.spark.sparkContext._gateway.proc.pid
        threads = Path(f"/proc/{driver}/task").iterdir()
        children = b" ".join(_read(thread / "children") for thread in threads).split()
        commands = {int(child): _read(Path(f"/proc/{int(child)}/cmdline")) for child in children}
        return {child for child, command in commands.items() if b"ExecutorBackend" in command}

    def kill_an_executor(self):
        victim = min(self.executors())
        os.kill(victim, signal.SIGKILL)
        _wait_until(lambda: not Path(f"/proc/{victim}").exists())
        return victim

    def close(self):
        driver = self.spark.sparkContext._gateway.proc
        self.spark.stop()
        driver.stdin.close()  # its signal to exit
        driver.wait(_WAIT_SECONDS)


def submit_to_two_hosts(folder, script, arguments, settings):
    """Runs the script on a standalone cluster whose workers have different loopback addresses,
    since Spark starts a speculative task only on another host."""
    environment = os.environ | variables(folder)
    environment["SPARK_DAEMON_JAVA_OPTS"] = f"{_FRUGAL} -Dspark.master.rest.enabled=false"
    environment["SPARK_DAEMON_MEMORY"] = "256m"
    environment.pop("PYTHONPATH", None)
    programs, port = folder / "home" / "bin", free_port()
    master = f"spark://127.0.0.1:{port}"
    settings = SETTINGS | _shipping(folder) | {"spark.master": master} | settings
    write_settings(folder / "job.conf", settings)
    (folder / "job.py").write_text(script)

    with contextlib.ExitStack() as running:

        def start(name, command, **more):
            log = running.enter_context((folder / f"{name}.log").open("w"))
            process = subprocess.Popen(
                command, cwd=folder, env=environment | more, stdout=log, stderr=log
            )
            running.callback(process.wait, _WAIT_SECONDS)
            running.callback(process.terminate)  # a worker then stops its executor
            return process

        def start_daemon(name, role, host, *flags):
            main = f"org.apache.spark.deploy.{role.lower()}.{role}"
            command = [programs / "spark-class", main, "--host", host, "--webui-port", "0", *flags]
            start(name, command, SPARK_LOCAL_IP=host)

        start_daemon("master", "Master", "127.0.0.1", "--port", str(port))
        # A worker that finds no master waits for up to 15 s before it asks again.
        _wait_until(lambda: _is_listening(port))
        for host in ("127.0.0.1", "127.0.0.2"):
            start_daemon(host, "Worker", host, "--cores", "1", "--memory", "1g", master)
        driver = start(
            "driver",
            [programs / "spark-submit", "--properties-file", "job.conf", "job.py", *arguments],
            PYTHONPATH=str(ROOT / "build" / "python"),
        )
        with contextlib.suppress(subprocess.TimeoutExpired):
            driver.wait(_WAIT_SECONDS)
        assert driver.returncode == 0, (folder / "driver.log").read_text()


def _wait_until(condition):
    deadline = time.monotonic() + _WAIT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def _read(path):
    try:
        return path.read_bytes()
    except OSError:  # its thread or process has just ended
        return b""


def _spark_home(folder):
    """Executors work under Spark's home, which would otherwise be the installed package."""
    folder.mkdir()
    for name in ("bin", "jars", "python"):
        (folder / name).symlink_to(Path(pyspark.__file__).parent / name)
    return folder


def _shipping(folder):
    """The settings that take the package to the executors."""
    archive = folder / "floodmark.tar.gz"
    with tarfile.open(archive, "w:gz", dereference=True) as tar:
        tar.add(ROOT / "build" / "python" / "floodmark", "floodmark")
    return {"spark.archives": f"{archive}#packages", "spark.executorEnv.PYTHONPATH": "packages"}
