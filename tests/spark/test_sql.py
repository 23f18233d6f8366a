"""Spark SQL, with Paimon's connector, and Floodmark on one table."""

from contextlib import contextmanager

import pyarrow as pa
import pytest

import floodmark
import floodmark.spark
from support import manual

COLUMNS = "id INT, name STRING, score INT, day INT"
OPTIONS = {
    "row-tracking.enabled": "true",
    "data-evolution.enabled": "true",
    "deletion-vectors.enabled": "true",
    "global-index.column-update-action": "IGNORE",
    "scalar-index.search-mode": "full",
}
FILTERS = {
    "TRUE": lambda id, name, score: True,
    "name = 'n3'": lambda id, name, score: name == "n3",
    "name IN ('ours', 'theirs', 'new')": lambda id, name, score: name in ("ours", "theirs", "new"),
    "name IS NULL": lambda id, name, score: name is None,
    "id BETWEEN 8 AND 22 AND score > 0": lambda id, name, score: 8 <= id <= 22 and score > 0,
}


@contextmanager
def setting(spark, key, value):
    spark.conf.set(key, value)
    try:
        yield
    finally:
        spark.conf.unset(key)


def without_indexes(spark):
    return setting(spark, "spark.paimon.global-index.enabled", "false")


class Shared:
    """A table, and what it should hold: a name and a score by id."""

    def __init__(self, cluster, name, *, by_spark):
        self.sql, self.name, self.model = cluster.sql, f"db.{name}", {}
        self.ours = floodmark.open(cluster.path(name), allow_missing=True, options=OPTIONS)
        if by_spark:
            properties = ", ".join(f"'{key}' = '{value}'" for key, value in OPTIONS.items())
            self.run(
                f"CREATE TABLE @ ({COLUMNS}) PARTITIONED BY (day) TBLPROPERTIES ({properties})"
            )
        else:
            self.ours.create(COLUMNS, partition_by="day")

    def run(self, statement):
        return self.sql(statement.replace("@", self.name))

    def insert(self, first, end):
        name = "IF(id % 7 = 0, NULL, concat('n', id % 5))"
        self.run(f"INSERT INTO @ SELECT id, {name}, 0, id % 2 FROM range({first}, {end}, 1, 1)")
        self.model |= {i: (f"n{i % 5}" if i % 7 else None, 0) for i in range(first, end)}

    def merge(self, column, value, ids):
        """Sets the column of those rows, and inserts the missing ones."""
        self.run(f"""
            MERGE INTO @ t USING (SELECT explode(array{tuple(ids)}) id) s ON t.id = s.id
            WHEN MATCHED THEN UPDATE SET {column} = {value!r}
            WHEN NOT MATCHED THEN INSERT (id, name, score, day) VALUES (s.id, 'new', 1, s.id % 2)
        """)
        self.expect(column, value, ids)
        self.model |= {i: ("new", 1) for i in ids if i not in self.model}

    def expect(self, column, value, ids):
        for i in self.model.keys() & set(ids):
            name, score = self.model[i]
            self.model[i] = (value, score) if column == "name" else (name, value)

    def expect_gone(self, is_gone):
        left = {i: row for i, row in self.model.items() if not is_gone(i, *row)}
        assert len(left) < len(self.model)
        self.model = left

    def check(self):
        """Spark and Floodmark both answer each filter as the model does."""
        parts = (f"SELECT {n}, * FROM @ WHERE {where}" for n, where in enumerate(FILTERS))
        answers = self.run(" UNION ALL ".join(parts))
        for n, (where, passes) in enumerate(FILTERS.items()):
            expected = [
                (i, *row, i % 2) for i, row in sorted(self.model.items()) if passes(i, *row)
            ]
            assert sorted(row[1:] for row in answers if row[0] == n) == expected, where
            found = pa.table(self.ours.scan(where=where)).to_pylist()
            assert sorted(tuple(row.values()) for row in found) == expected, where

    def index_files(self):
        return {name for each in self.ours.status()["indexes"] for name in each["files"]}


@pytest.mark.parametrize("indexed", [True, False], ids=["indexed", "plain"])
def test_spark_and_floodmark_take_turns(indexed, cluster, spark):
    t = Shared(cluster, f"turns_{indexed}".lower(), by_spark=indexed)
    t.insert(0, 20)
    if indexed:
        t.ours.create_index("id")
        floodmark.spark.create_index(spark, t.name, "name", type="bitmap")
    first_files = t.index_files()
    assert len(first_files) == (4 if indexed else 0)
    t.check()

    t.ours.append(pa.table({"id": [20, 21], "name": ["n3", None], "score": [2, 2], "day": [0, 1]}))
    t.model |= {20: ("n3", 2), 21: (None, 2)}
    t.check()
    t.merge("score", 5, [8, 9, 20, 22])
    t.check()
    report = t.ours.maintain(full=True, retain=1)
    assert report["compact"]["files_out"] == 2
    assert first_files <= t.index_files()
    t.check()

    t.run("DELETE FROM @ WHERE name = 'n1'")
    t.expect_gone(lambda id, name, score: name == "n1")
    t.check()
    t.ours.update(set={"name": "ours"}, where="id IN (3, 6, 14)")
    t.expect("name", "ours", [3, 6, 14])
    t.check()
    t.merge("name", "theirs", [13, 23])
    with without_indexes(spark):  # see the test of stale answers
        t.check()
    report = floodmark.spark.maintain(spark, t.name, full=True, retain=1)
    assert report["refresh"]["ranges_rebuilt"] == indexed
    assert report["compact"]["files_in"] > report["compact"]["files_out"] > 0
    t.check()

    t.ours.delete("id = 9")
    t.expect_gone(lambda id, name, score: id == 9)
    t.insert(30, 40)
    t.check()
    assert t.ours.maintain(materialize_deletions=True)["compact"]["rows_removed"] == 5
    t.check()
    files = t.index_files()
    t.merge("score", 7, [10, 33])
    t.run("DELETE FROM @ WHERE id IN (12, 38)")
    t.expect_gone(lambda id, name, score: id in (12, 38))
    t.check()
    file_count = len(t.ours.files())
    t.run("CALL sys.compact(table => '@', options => 'compaction.min.file-num=2')")
    assert len(t.ours.files()) < file_count
    report = t.ours.maintain(full=True, retain=1)
    assert (report["refresh"]["rows_indexed"], t.index_files()) == (0, files)
    t.check()
    assert t.ours.verify(deep=True)["faults"] == []


def test_spark_answers_from_an_index_that_its_own_update_made_stale(cluster, spark):
    """The fault is Paimon's. It also shows that Spark does use our index."""
    t = Shared(cluster, "stale", by_spark=False)
    t.insert(0, 6)
    t.ours.create_index("name")
    t.run("UPDATE @ SET name = 'theirs' WHERE id = 3")
    t.expect("name", "theirs", [3])

    assert t.run("SELECT id FROM @ WHERE name = 'theirs'") == []
    assert t.ours.scan(where="name = 'theirs'").count() == 1
    assert floodmark.spark.refresh(spark, t.name)["ranges_rebuilt"] == 1
    t.check()

    with setting(spark, "spark.paimon.global-index.column-update-action", "DROP_PARTITION_INDEX"):
        t.merge("name", "theirs", [2, 4])
    t.check()
    assert t.ours.create_index("name")["ranges_built"] > 0


def test_spark_sees_a_new_column_after_a_refresh(cluster):
    t = Shared(cluster, "altered", by_spark=False)
    t.insert(1, 2)
    t.ours.rename_column("name", "label")
    t.ours.add_column("extra", "DOUBLE")
    t.ours.update(set={"extra": 0.5, "label": "ours"}, where="TRUE")
    t.run("REFRESH TABLE @")
    assert t.run("SELECT label, extra FROM @") == [("ours", 0.5)]


def test_we_keep_an_index_that_spark_built_and_refuse_its_copy(cluster):
    t = Shared(cluster, "source", by_spark=True)
    t.insert(0, 6)
    t.run(
        "CALL sys.create_global_index(table => '@', index_column => 'name', index_type => 'btree')"
    )
    files = t.index_files()
    t.ours.update(set={"score": 3}, where="TRUE")
    t.expect("score", 3, range(6))
    t.ours.delete("id = 1")
    t.expect_gone(lambda id, name, score: id == 1)
    assert t.ours.maintain(full=True)["compact"]["files_out"] == 2
    assert t.index_files() == files != set()
    t.check()

    t.run("CALL sys.copy(source_table => '@', target_table => 'db.theirs')")
    copy = floodmark.open(cluster.path("theirs"))
    assert {fault["kind"] for fault in copy.verify()["faults"]} == {
        "next_row_id_too_low",
        "sequence_above_snapshot",
        "deletion_vector_without_file",
        "index_without_range",
    }
    with pytest.raises(floodmark.Error, match="nextRowId 0"):
        copy.append(pa.table({"id": [9], "day": [1]}))
    t.ours.copy(cluster.path("ours"))
    t.name = "db.ours"
    t.check()


def test_names_that_are_not_a_tables_are_refused(cluster, spark):
    t = Shared(cluster, "named", by_spark=False)
    t.ours.add_column("Location", "STRING")
    t.run("CREATE TEMPORARY VIEW seen AS SELECT 1")
    t.run("CALL sys.create_branch('@', 'b')")
    for name in ("db.missing", "db.named; DROP TABLE db.named"):
        with pytest.raises(floodmark.NotFoundError, match="neither a folder nor a table"):
            floodmark.spark.compact(spark, name)
    for name in ("seen", "db.`named$snapshots`", "db.`named$branch_b`"):
        with pytest.raises(floodmark.UnsupportedError, match="a view, a branch or a system table"):
            floodmark.spark.compact(spark, name)
    # Spark has opened the catalog already, so no server is asked.
    with (
        setting(spark, "spark.sql.catalog.paimon.metastore", "rest"),
        pytest.raises(floodmark.UnsupportedError, match="in the REST catalog 'paimon'"),
    ):
        floodmark.spark.compact(spark, t.name)
    assert floodmark.spark.compact(spark, "paimon.db.named")["snapshot"] is None


def test_the_manuals_examples(cluster, spark, flights, monkeypatch):
    monkeypatch.chdir(cluster.warehouse)
    table = floodmark.open(cluster.path("flights"), allow_missing=True)
    table.append(flights.slice(0, 1000))
    table.update(set={"dep_delay": 0}, where="id = 1")

    exec(manual.program("docs/spark.md", "python"), {})
    exec(manual.program("docs/spark-and-flink.md", "python"), {"spark": spark})

    assert len(table.files()) == 1
    assert [each["state"] for each in table.status()["indexes"]] == ["fresh"]
