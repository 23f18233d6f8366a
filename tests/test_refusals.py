"""What is not supported is refused by name, with nothing written; nothing is misread."""

import pytest

from support import cli, folders, manifests

SCHEMA = {"id": "INT NOT NULL", "x": "INT", "y": "INT"}
SCAN = "scan TABLE"
COUNT = "scan TABLE --count --where x=1"
APPEND = "append TABLE -"
UPDATE = "update TABLE --set x=-1 --where id=1"
INDEX = "index create TABLE x"
COMPACT = "compact TABLE --full"
EXPIRE = "expire TABLE --retain 1"
MAINTAIN = "maintain TABLE --full --retain 1"
ON_ROWS = [SCAN, COUNT, UPDATE, INDEX, COMPACT, MAINTAIN]
ALL = [*ON_ROWS, APPEND, EXPIRE, "status TABLE", "files TABLE"]


def run(command, table, expect=cli.DONE):
    words = [table if word == "TABLE" else word for word in command.split()]
    return cli.run(*words, stdin="id,x\n9,9\n", expect=expect)


def assert_refused(table, commands, says):
    for command in commands:
        with folders.unchanged(table):
            message = run(command, table, cli.FAILED).stderr
        assert says.lower() in message.lower().replace(str(table).lower(), ""), command


def filled(java, path, options=None):
    """Two groups, of three rows each."""
    table = java.create(path, SCHEMA, options=options)
    for first in (0, 3):
        table.append({name: range(first, first + 3) for name in SCHEMA})
    return table


def set_options(path, options):
    manifests.rewrite_schema(path, lambda schema: schema["options"].update(options))


def ids(path, where):
    return cli.scan(path, columns=["id"], where=where)["id"].to_pylist()


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"data-evolution.enabled": None, "row-tracking.enabled": None}, id="plain"),
        pytest.param({"data-evolution.enabled": None}, id="row tracking"),
    ],
)
def test_append_tables_without_data_evolution(java, table_path, options):
    filled(java, table_path, options)
    assert_refused(table_path, ALL, "data-evolution.enabled")


def test_options_cannot_pass_a_plain_table_off_as_ours(java, table_path):
    filled(java, table_path, {"data-evolution.enabled": None})
    command = f"{APPEND} --option data-evolution.enabled=true"
    assert_refused(table_path, [command], "data-evolution.enabled")


def test_primary_key_tables(java, table_path):
    plain = {"data-evolution.enabled": None, "row-tracking.enabled": None}
    filled(java, table_path, plain | {"primary-key": "id", "bucket": "1"})
    assert_refused(table_path, ALL, "primary-key")


@pytest.mark.parametrize(
    "unknown",
    [
        {"type": "ARRAY", "element": "TENSOR"},
        {"type": "VECTOR", "element": "INT", "length": -1},
        {"type": "VECTOR", "element": "INT", "length": 2**32 + 3},
        {"type": "GEOMETRY(OGC:CRS84)", "encoding": "other"},
    ],
)
def test_a_column_of_an_unknown_type(java, table_path, unknown):
    filled(java, table_path)
    field = {"id": 50, "name": "nest", "type": unknown}
    manifests.rewrite_schema(table_path, lambda schema: schema["fields"].append(field))

    commands = [SCAN, "index create TABLE nest", f"{UPDATE} --set nest=NULL"]
    assert_refused(table_path, commands, "'nest'")
    assert "left uncompacted: the column 'nest'" in run(COMPACT, table_path).stderr
    run(UPDATE, table_path)
    assert ids(table_path, "x = -1") == [1]


def test_a_highest_field_id_beyond_32_bits(java, table_path):
    filled(java, table_path)
    manifests.rewrite_schema(table_path, lambda schema: schema.update(highestFieldId=2**32 + 9))
    assert_refused(table_path, [SCAN, "alter TABLE add-column n INT"], "does not fit 32 bits")


@pytest.mark.parametrize("scheme", ["oss", "hdfs"])
def test_remote_storage(tmp_path, monkeypatch, scheme):
    monkeypatch.chdir(tmp_path)
    with folders.unchanged(tmp_path):
        for command in (SCAN, APPEND, "create TABLE --schema x\tINT"):
            words = command.replace("TABLE", f"{scheme}://bucket.invalid/db.db/t").split(" ")
            assert f"{scheme}:// storage is not supported" in cli.fails(*words, stdin="x\n1\n")


def test_clustered_tables_are_read_but_not_written(java, table_path):
    filled(java, table_path)
    set_options(table_path, {"clustering.incremental": "true"})

    assert_refused(table_path, [APPEND, UPDATE, INDEX, COMPACT], "clustering.incremental")
    assert ids(table_path, "x = 4") == [4]


@pytest.mark.parametrize(
    ("key", "value", "commands"),
    [
        ("scan.fallback-branch", "other", [SCAN]),
        ("metadata.iceberg.storage", "table-location", [APPEND, UPDATE, COMPACT]),
        ("btree-index.file-version", "3", [INDEX]),
        ("file.compression", "lzo", [APPEND, UPDATE, COMPACT]),
        ("changelog.num-retained.min", "100", [EXPIRE]),
    ],
)
def test_options_that_we_cannot_honour(java, table_path, key, value, commands):
    filled(java, table_path)
    set_options(table_path, {key: value})
    assert_refused(table_path, commands, key.removesuffix(".min"))


@pytest.mark.parametrize("name", ["schema/schema-0", "snapshot/snapshot-2"])
def test_metadata_of_a_later_version(java, table_path, name):
    filled(java, table_path)
    path = table_path / name
    path.write_text(path.read_text().replace('"version" : 3', '"version" : 4'))
    assert_refused(table_path, ALL, "version 4")


# Additions to the format that give wrong rows, with no error, to a reader that overlooks them


def test_btree_version_2_is_read(java, table_path):
    table = java.create(table_path, {"id": "INT", "x": "INT"})
    table.append({"id": range(100), "x": [0, 1, 1, 1, *[2] * 40, *range(3, 59)]})
    table.with_options({"btree-index.file-version": "2"}).build_index("x")

    (path,) = (table_path / "index").iterdir()
    assert path.read_bytes()[-8] == 2
    assert cli.run_json("scan", table_path, "--where", "x <= 2", "--explain")["rows_to_read"] == 44
    assert ids(table_path, "x <= 2") == list(range(44))


@pytest.mark.parametrize(
    ("index_type", "extra_fields"), [("btree", [2]), ("fm", None)], ids=["composite", "other type"]
)
def test_an_index_that_we_cannot_read_is_carried_and_not_searched(
    java, table_path, index_type, extra_fields
):
    filled(java, table_path).build_index("x")

    def disguise(_schema, entries):
        entries[0]["_INDEX_TYPE"] = index_type
        entries[0]["_GLOBAL_INDEX"]["_EXTRA_FIELD_IDS"] = extra_fields

    manifests.rewrite_index(table_path, disguise)
    (before,) = manifests.index_entries(table_path)
    (table_path / "index" / before["_FILE_NAME"]).write_bytes(b"opaque")

    assert ids(table_path, "x = 4") == [4]
    run(UPDATE, table_path)
    run(MAINTAIN, table_path)
    assert manifests.index_entries(table_path) == [before]
    assert (table_path / "index" / before["_FILE_NAME"]).exists()
    assert ids(table_path, "x = -1") == [1]
