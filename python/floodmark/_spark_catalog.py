"""Finding a table by the name that Spark knows it by."""

from typing import TYPE_CHECKING

from .errors import NotFoundError, UnsupportedError

if TYPE_CHECKING:
    from pyspark.sql import SparkSession


def location_of(spark: "SparkSession", name: str) -> str:
    from pyspark.errors import AnalysisException

    try:
        table = spark.catalog.getTable(name)
        rows = spark.sql("DESCRIBE TABLE EXTENDED IDENTIFIER(:name)", {"name": name}).collect()
    except AnalysisException as failure:
        raise NotFoundError(
            f"{name!r} is neither a folder nor a table in Spark's catalog; give DATABASE.TABLE, a "
            "path or an s3:// URL"
        ) from failure
    metastore = spark.conf.get(f"spark.sql.catalog.{table.catalog}.metastore", None) or ""
    if metastore.lower() == "rest":
        raise UnsupportedError(
            f"{name!r} is in the REST catalog {table.catalog!r}, which would not know of our "
            "commits; maintain it with Paimon's procedures"
        )
    # A column may be named Location, but those come first.
    details = {row[0]: row[1] for row in rows}
    # A branch or a system table, such as t$branch_b, may give the location of t.
    if details.get("Provider") != "paimon" or "Location" not in details or "$" in table.name:
        raise UnsupportedError(
            f"{name!r} is not a Paimon table, or is a view, a branch or a system table; name a "
            "data-evolution table"
        )
    return str(details["Location"])
