"""Running tasks as a Spark job: the driver's side and the executors'."""

import functools
import os
import re
import uuid
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from . import errors
from ._sessions import Sessions
from ._table import Table

if TYPE_CHECKING:
    from pyspark import SparkContext

_DESCRIPTION = "spark.job.description"
_OUR_FAILURE = re.compile(r"^floodmark\.errors\.(\w+): (.*)$", re.MULTILINE)


@dataclass(frozen=True)
class Worker:
    """What travels to the executors, and is called there with each task."""

    driver: Sessions = field(compare=False)
    memory_bytes: int | None
    # A process keeps its table, with the connections, for one job only: credentials expire.
    job: uuid.UUID = field(default_factory=uuid.uuid4)

    def __call__(self, task: bytes) -> bytes | None:
        try:
            return _table_of(self).run_task(task).data
        except errors.ConflictError:
            return None  # no retry by Spark would help


@functools.lru_cache(maxsize=1)
def _table_of(worker: Worker) -> Table:
    from pyspark import TaskContext

    task = TaskContext.get()
    scratch = os.environ.get("SPARK_LOCAL_DIRS", "").partition(",")[0]
    context = {
        "threads": task.cpus() if task else 1,
        "memory_bytes": worker.memory_bytes,
        "temporary_folder": scratch or None,
    }
    opening = worker.driver.opening | {"allow_missing": False}
    sessions = Sessions(worker.driver.location, context, opening)
    try:
        sessions.connect()
    except errors.NotFoundError as missing:
        raise errors.NotFoundError(
            f"an executor does not see the driver's table, which must be on S3 or mounted at the "
            f"same path everywhere: {missing}"
        ) from None
    return Table(sessions)


def run(
    context: "SparkContext", worker: Worker, description: str, tasks: Sequence[bytes]
) -> list[bytes | None]:
    """Each task is one of Spark's, which retries it, and gives us one outcome however many ran."""
    from py4j.protocol import Py4JJavaError

    earlier = context.getLocalProperty(_DESCRIPTION)
    context.setLocalProperty(_DESCRIPTION, description)
    try:
        return context.parallelize(tasks, len(tasks)).map(worker).collect()
    except Py4JJavaError as failure:
        # An executor's exception reaches the driver only as the text of its traceback.
        found = _OUR_FAILURE.search(str(failure))
        if not found:
            raise
        kind: type[errors.Error] = getattr(errors, found[1], errors.Error)
        raise kind(found[2]) from failure
    finally:
        context.setLocalProperty(_DESCRIPTION, earlier)  # type: ignore[arg-type]  # None clears it
