"""The command as a program: its usage, streams, files, signals and wording."""

import json
import os
import pty
import re
import resource
import shlex
import signal
import stat
import subprocess
import threading
import time
import tty

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import ROOT, cli
from support.cli import CONFLICT, FAILED, WRONG_USAGE

PROGRAM = cli.BUILD / "floodmark"
PEOPLE = "id,name,city\n1,Ada,London\n2,Grace,New York\n3,Edsger,Nuenen\n"
COMMANDS = [
    *("create", "append", "update", "delete", "copy", "alter", "scan"),
    *("index create", "index refresh", "index drop"),
    *("compact", "expire", "maintain", "status", "files", "verify"),
    *("snapshots", "tag create", "tag drop", "rollback"),
    *("task plan", "task run", "task commit", "wire decode", "wire recode", "help"),
]
HANG_SECONDS = 120


@pytest.fixture
def table(table_path):
    cli.run("append", table_path, "-", stdin=PEOPLE)
    return table_path


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """A table whose text overflows any pipe's buffer. Tests leave it as it is."""
    path = tmp_path_factory.mktemp("large") / "t"
    cli.write("append", path, pa.table({"id": range(300_000)}))
    return path


@pytest.fixture
def spool(tmp_path, monkeypatch):
    """The command's folder for temporary files."""
    folder = tmp_path / "spool"
    folder.mkdir()
    monkeypatch.setenv("TMPDIR", str(folder))
    return folder


def start(*arguments, **keywords):
    defaults = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([PROGRAM, *arguments], env=cli.environment(), **defaults | keywords)


def finish(process):
    """Returns the exit code and standard error."""
    errors = process.communicate(timeout=HANG_SECONDS)[1]
    return process.returncode, errors.decode()


def read_to_end(terminal):
    shown = b""
    try:
        while block := os.read(terminal, 65536):
            shown += block
    except OSError:  # how a terminal says that its other side is closed
        pass
    os.close(terminal)
    return shown.decode()


def on_terminal(*arguments):
    """Returns the exit code and all that the terminal was sent."""
    ours, theirs = pty.openpty()
    tty.setraw(theirs)
    process = start(*arguments, stdout=theirs, stderr=theirs)
    os.close(theirs)
    shown = read_to_end(ours)
    return process.wait(HANG_SECONDS), shown


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def csv_of(table, *arguments):
    return cli.run("scan", table, "--format", "csv", *arguments).stdout


def lines_like(pattern, text):
    return [line for line in text.splitlines() if re.search(pattern, line)]


# Help


def test_help_lists_the_supported_commands():
    text = cli.run("--help").stdout
    listed = text.split("Commands:\n")[1].split("\n\n")[0]
    assert [line.strip().split("  ")[0] for line in listed.splitlines()] == COMMANDS
    assert cli.run("help").stdout == cli.run("-h").stdout == text


@pytest.mark.parametrize("command", COMMANDS[:-1])
def test_help_of_a_command(command):
    text = cli.run(*command.split(), "--help").stdout
    first = {"wire": "KIND", "copy": "SOURCE"}.get(command.split()[0], "TABLE")
    assert text.startswith(f"Usage: floodmark {command} {first}")
    assert cli.run("help", *command.split()).stdout == text
    assert max(map(len, text.splitlines())) <= 80
    documented = (ROOT / "docs" / "commands.md").read_text()
    assert [flag for flag in re.findall("--[a-z-]+", text) if flag not in documented] == []
    assert ("\n  --output DIR " in text) == (" --output DIR [FLAGS]" in text)


@pytest.mark.parametrize("command", COMMANDS)
def test_examples_in_the_help_are_correct_usage(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = cli.run("help", *command.split()).stdout.split("\nExample")[1].splitlines()[1:]
    assert examples
    for example in examples:
        cli.run(*shlex.split(example)[1:], expect=(cli.DONE, FAILED))


def test_help_of_a_group():
    assert len(lines_like("^  index ", cli.run("index", "--help").stdout)) == 3


def test_version():
    declared = re.search(r"floodmark VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert cli.run("--version").stdout == f"floodmark {declared}\n"


# Usage


@pytest.mark.parametrize(
    ("line", "objection"),
    [
        ("", "no command"),
        ("stauts t", "did you mean 'status'?"),
        ("refresh t", "did you mean 'index refresh'?"),
        ("index", "index needs one of its commands"),
        ("index craete t c", "did you mean 'index create'?"),
        ("indx drop t c", "did you mean 'index drop'?"),
        ("help compcat", "did you mean 'compact'?"),
        ("tag list t", "unknown command 'tag list'; did you mean 'snapshots'?"),
        ("index list t", "did you mean 'status'?"),
        ("index history t", "unknown command 'index history'\n"),
        ("DESCRIBE t", "did you mean 'status --json'?"),
        ("vacuum t", "did you mean 'expire'?"),
        ("xylophone t", "unknown command 'xylophone'\n"),
        ("scan t --colums=a", "unknown flag --colums; did you mean --columns?"),
        ("scan t -limit 1", "did you mean --limit?"),
        ("--thread 2 status t", "did you mean --threads?"),
        ("scan t --full", "scan does not take --full; did you mean 'compact --full' or"),
        ("status t --dry-run", "status does not take --dry-run"),
        ("status", "status needs a TABLE"),
        ("status ''", "TABLE is empty"),
        ("status t u", "unexpected argument 'u'"),
        ("append t", "append needs a FILE"),
        ("append t - -", "only once"),
        ("append t f --delimiter ab", "one ASCII character"),
        ("create t", "create needs --schema"),
        ("index drop t", "needs a COL"),
        ("update t", "a FILE and --key, or --set and --where"),
        ("update t f", "needs --key"),
        ("update t --set a=1", "--set needs --where"),
        ("update t --where a=1", "--where needs --set"),
        ("update t f --set a=1 --where b=1", "a FILE and --set"),
        ("update t f --key a --where b=1", "--key and --where cannot"),
        ("scan t --where", "--where needs a value"),
        ("scan t --where ''", "--where needs a value"),
        ("scan t --where --count", "--where needs a value"),
        ("task plan t compact --output", "needs a value: --output DIR"),
        ("scan t --where a=1 --where b=1", "--where is given twice"),
        ("scan t --count=1", "takes no value"),
        ("scan t --limit -1", "from 0 up"),
        ("scan t --limit 1x", "from 0 up"),
        ("scan t --limit 99999999999999999999", "from 0 up"),
        ("scan t --snapshot 0", "from 1 up"),
        ("scan t --snapshot 1 --tag a", "--snapshot and --tag cannot"),
        ("scan t --columns a,,b", "column names"),
        ("scan t --columns `a", "column names"),
        ("scan t --format xml", "table|csv|jsonl|parquet"),
        ("scan t --format csv --json", "JSON Lines"),
        ("scan t --output rows.parquet --json", "JSON Lines"),
        ("scan t --output rows.csv.gz", "add --format"),
        ("scan t --count --output n.csv", "--count and --output cannot"),
        ("status t --html - --json", "both go to standard output"),
        ("status t --option key", "KEY=VALUE"),
        ("status t --memory lots", "a size"),
        ("status t --threads 0", "from 1 up"),
        ("expire t --retain 0", "from 1 up"),
        ("expire t --older-than 7", "a duration"),
    ],
)
def test_wrong_usage(line, objection):
    result = cli.run(*shlex.split(line), expect=WRONG_USAGE)
    assert objection in result.stderr
    assert "\nUsage: floodmark " in result.stderr
    assert result.stdout == ""


def test_flags_go_anywhere_in_either_form(table):
    result = cli.run("--format=csv", "--where", "-1 < id", "scan", "--columns=name", table)
    assert result.stdout == "name\nAda\nGrace\nEdsger\n"


def test_two_dashes_end_the_flags(table, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "--json").write_text(PEOPLE)
    assert cli.run("append", table, "--", "--json").stdout.startswith("Appended 3 rows")


def test_column_lists_take_spaces_and_quotes(table_path):
    cli.run("append", table_path, "-", stdin='"a,b",c d,e`\n1,2,3\n')
    result = cli.run("scan", table_path, "--json", "--columns", ' c d , "a,b",`e```')
    assert list(json.loads(result.stdout).items()) == [("c d", 2), ("a,b", 1), ("e`", 3)]


def test_a_missing_table_is_named(table_path):
    assert str(table_path) in cli.fails("status", table_path)


def test_a_lost_race_is_3(table):
    (table / "snapshot" / "snapshot-2").symlink_to("absent")  # unseen, but it holds the name
    flags = ["--option", "commit.max-retries=0"]
    message = cli.fails("append", table, "-", *flags, stdin=PEOPLE, expect=CONFLICT)
    assert "nothing was changed" in message


# Each command's flags reach the library


def test_create(table_path):
    arguments = [
        "--schema",
        "a INT, b STRING, c DATE",
        "--partition-by",
        "b,c",
        "--option",
        "k=v=w",
    ]
    assert "3 columns, partitioned by b, c" in cli.run("create", table_path, *arguments).stdout
    status = cli.run_json("status", table_path)
    assert (status["partition_by"], status["options"]["k"]) == (["b", "c"], "v=w")


def test_append_with_csv_flags_and_partitions(table_path):
    flags = ["--delimiter", ":", "--null", "none", "--partition-by", "p"]
    cli.run("append", table_path, "-", *flags, stdin="p:s\n1:none\n2:a,b\n")
    cli.run("append", table_path, "-", "--delimiter", "tab", stdin="p\ts\n3\tnone\n")
    assert sorted(csv_of(table_path).splitlines()[1:]) == ["1,", '2,"a,b"', "3,none"]
    assert cli.run_json("status", table_path)["partitions"] == 3


def test_update_by_two_keys(table):
    rows = "id,name,city\n1,Ada,Ockham\n2,Ada,Paris\n"
    result = cli.run("update", table, "-", "--key", "id,name", stdin=rows)
    assert re.match(r"Changed 1 row in 1 file, 1 key matched no row \(snapshot 2\)", result.stdout)
    assert csv_of(table, "--columns", "city") == "city\nOckham\nNew York\nNuenen\n"


def test_update_sets_several_columns(table):
    cli.run("update", table, "--set", "name = 'A'", "--set=city = NULL", "--where", "id = 1")
    assert csv_of(table, "--limit", "1") == "id,name,city\n1,A,\n"
    assert csv_of(table, "--snapshot", "1") == PEOPLE


def test_count_and_json_lines(table):
    assert cli.run("scan", table, "--count").stdout == "3\n"
    assert cli.run_json("scan", table, "--count", "--where", "id > 1") == {"count": 2}
    assert cli.run("scan", table, "--count", "--limit", "0").stdout == "0\n"
    lines = cli.run("scan", table, "--json", "--columns", "id").stdout.splitlines()
    assert list(map(json.loads, lines)) == [{"id": 1}, {"id": 2}, {"id": 3}]


def test_scan_of_a_tag(table):
    (table / "tag").mkdir()
    (table / "tag" / "tag-first").write_bytes((table / "snapshot" / "snapshot-1").read_bytes())
    cli.run("append", table, "-", stdin=PEOPLE)
    assert csv_of(table, "--tag", "first") == PEOPLE


def test_index_flags(table):
    cli.run("index", "create", table, "name")
    cli.run("index", "create", table, "city", "--type", "bitmap")
    cli.run("append", table, "-", stdin=PEOPLE)
    assert cli.run_json("index", "refresh", table, "name")["ranges_built"] == 1
    assert cli.run_json("index", "refresh", table, "--type", "bitmap")["ranges_built"] == 1
    assert cli.run_json("index", "refresh", table, "--rebuild")["rows_indexed"] == 12
    cli.run("index", "refresh", table, "name", "--merge")
    assert cli.run("index", "drop", table, "city").stdout.startswith("Dropped 2 index ranges")
    ranges = cli.run_json("status", table)["indexes"]
    assert [(each["column"], each["last_row_id"]) for each in ranges] == [("name", 5)]


def test_expire_flags(table):
    cli.run("append", table, "-", stdin=PEOPLE)
    assert cli.run_json("expire", table, "--older-than", "7d")["snapshots_expired"] == 0
    assert cli.run("expire", table, "--retain", "1").stdout.startswith("Expired 1 snapshot and")


def test_check_is_1_while_maintenance_is_due(table):
    cli.run("index", "create", table, "name")
    assert "nothing to do" in cli.run("status", table, "--check").stdout
    cli.run("append", table, "-", stdin=PEOPLE)
    cli.run("status", table)
    assert "Would index 3 rows" in cli.run("status", table, "--check", expect=FAILED).stdout
    cli.run("maintain", table)
    cli.run("status", table, "--check")


# Wording


@pytest.mark.parametrize(
    "line",
    [
        "create NEW --schema 'a INT'",
        "append NEW -",
        "append TABLE -",
        "update TABLE --set \"name = 'x'\" --where 'id = 1'",
        "index create TABLE city",
        "index refresh TABLE",
        "index drop TABLE name",
        "compact TABLE --full",
        "expire TABLE --retain 1",
        "maintain TABLE --full --retain 1",
    ],
)
def test_a_dry_run_says_would_and_writes_nothing(table, line):
    cli.run("index", "create", table, "name")
    cli.run("append", table, "-", stdin=PEOPLE)
    before = contents(table.parent)
    places = {"TABLE": table, "NEW": table.with_name("new")}
    words = [places.get(word, word) for word in shlex.split(line)]
    sentences = lines_like(r"^\S", cli.run(*words, "--dry-run", stdin=PEOPLE).stdout)
    assert {sentence.split()[0] for sentence in sentences} == {"Would"}
    assert contents(table.parent) == before


def test_notes_go_to_standard_error_with_or_without_json(table):
    result = cli.run("compact", table, "--json")
    notes = json.loads(result.stdout)["notes"]
    assert notes
    assert result.stderr == "".join(f"note: {note}\n" for note in notes)
    assert cli.run("compact", table).stderr == result.stderr
    assert cli.run("maintain", table).stderr.count(notes[0]) == 1


def test_status_says_when_maintain_would_fail(table):
    cli.run("update", table, "--set", "name = 'x'", "--where", "id = 1")
    flags = ["--option", "compaction.min.file-num=many"]
    result = cli.run("status", table, *flags)
    assert result.stdout.endswith(
        "\n\n'floodmark maintain' would fail at a step; the notes say why.\n"
    )
    assert "compaction.min.file-num" in result.stderr
    assert "<li>Fail at a step" in cli.run("status", table, "--html", "-", *flags).stdout


def test_numbers_and_sizes_are_readable(large):
    assert re.search(
        r"300,000 rows, 1 column, 1 file, \d+\.\d [KM]iB", cli.run("status", large).stdout
    )
    assert "0..299,999" in cli.run("files", large).stdout


def test_long_lists_of_ranges_are_summarised(table_path):
    cli.write(
        "append", table_path, pa.table({"p": range(100), "x": range(100)}), "--partition-by=p"
    )
    cli.run("index", "create", table_path, "x")
    cli.run("update", table_path, "--set", "x = -1", "--where", "p >= 70", "--defer-refresh")
    text = cli.run("status", table_path).stdout
    assert len(lines_like("^  stale .* after stamp", text)) == 20
    assert lines_like("^  stale .* 10 more ranges", text)
    assert lines_like("^  fresh .* 70 ranges", text)
    assert len(text.splitlines()) < 35


def test_columns_line_up_under_wide_characters(table_path):
    text = cli.run("create", table_path, "--schema", "`名前` DATE, abcdef INT").stdout
    assert text.splitlines()[1:] == ["  名前    DATE", "  abcdef  INT"]


def test_explain_says_what_serves_and_what_is_scanned(table):
    cli.run("index", "create", table, "name")
    cli.run("append", table, "-", stdin=PEOPLE)
    arguments = ["scan", table, "--explain", "--where", "name = 'Edsger'"]
    text = cli.run(*arguments).stdout
    assert text.startswith("Would read 4 of 6 rows")
    assert lines_like(r"looked up +name +btree +0\.\.2 +1", text)
    assert lines_like(r"scanned +name +3\.\.5 +no index covers", text)
    assert cli.run_json(*arguments, "--no-index")["rows_to_read"] == 6


def test_demo(tmp_path):
    environment = cli.environment() | {"TMPDIR": str(tmp_path)}
    command = [ROOT / "examples" / "demo.sh", PROGRAM]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stdout + result.stderr
    assert "$ floodmark maintain" in result.stdout
    assert list(tmp_path.iterdir()) == []


# Input


def test_parquet_on_standard_input(table_path, tmp_path, spool):
    rows = pa.table({"x": [1.5, None]})
    pq.write_table(rows, tmp_path / "rows")
    cli.run("append", table_path, "-", stdin=(tmp_path / "rows").read_bytes())
    assert list(spool.iterdir()) == []
    assert cli.scan(table_path).to_pydict() == rows.to_pydict()


def test_bad_standard_input_is_named_and_its_copy_removed(table, spool):
    message = cli.fails("append", table, "-", stdin="id\nseven\n")
    assert "standard input, line 2" in message
    assert str(spool) not in message
    assert list(spool.iterdir()) == []


def test_a_named_pipe_as_input(table, tmp_path, spool):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    threading.Thread(target=pipe.write_text, args=[PEOPLE], daemon=True).start()
    assert cli.run_json("append", table, pipe, "/dev/stdin", stdin=PEOPLE)["rows_appended"] == 6
    assert list(spool.iterdir()) == []


def test_a_file_in_the_place_of_the_table(table, tmp_path):
    rows = tmp_path / "rows.csv"
    rows.write_text(PEOPLE)
    for line in (
        ("append", rows, table),
        ("append", rows, tmp_path / "new"),
        ("append", rows, rows, "--dry-run"),
        ("update", rows, table, "--key", "id"),
        ("scan", rows),
    ):
        assert f"{rows} is a file; a table is a folder, and comes first" in cli.fails(*line)


def test_an_unknown_tag_is_answered_with_how_to_list_the_tags(table):
    for command in ("scan", "status", "files", "verify", "rollback"):
        message = cli.fails(command, table, "--tag", "v1")
        assert message.endswith("has no tag 'v1'; `floodmark snapshots` lists the tags\n")


def test_input_that_cannot_be_read(table, tmp_path, monkeypatch):
    assert "absent.csv: No such file" in cli.fails("append", table, tmp_path / "absent.csv")
    assert "is a folder" in cli.fails("append", table, tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path / "absent"))
    assert "set TMPDIR" in cli.fails("append", table, "-", stdin=PEOPLE)


# Output


@pytest.mark.parametrize(
    ("name", "flags", "front"),
    [
        ("rows.csv", [], b"id,name"),
        ("rows.JSONL", [], b'{"id"'),
        ("rows.parquet", [], b"PAR1"),
        ("rows.parquet", ["--format", "csv"], b"id,name"),
        ("rows.data", ["--json"], b'{"id"'),
    ],
)
def test_the_format_follows_the_extension(table, tmp_path, name, flags, front):
    result = cli.run("scan", table, "--output", tmp_path / name, *flags)
    assert (result.stdout, result.stderr) == ("", f"Wrote 3 rows to {tmp_path / name}.\n")
    assert (tmp_path / name).read_bytes().startswith(front)


def test_a_replaced_file_keeps_its_mode_and_links(table, tmp_path):
    target, link = tmp_path / "target.csv", tmp_path / "link.csv"
    assert finish(start("scan", table, "--output", target, "--limit=0", umask=0o027))[0] == 0
    assert stat.S_IMODE(target.stat().st_mode) == 0o640
    link.symlink_to(target)
    cli.run("scan", table, "--output", link)
    assert (target.read_text(), stat.S_IMODE(target.stat().st_mode)) == (PEOPLE, 0o640)


def test_a_failed_export_leaves_the_old_file(large, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    output = tmp_path / "rows.csv"
    output.write_text("old")
    cli.fails("scan", large, "--where", "absent = 1", "--output", output)
    code, errors = finish(start("scan", large, "--output", output, preexec_fn=limit_file_size))
    assert (code, errors) == (FAILED, f"floodmark: writing {output}: File too large\n")
    assert contents(tmp_path) == {output: b"old"}


def test_output_that_cannot_be_opened(table, tmp_path):
    assert "No such file" in cli.fails("scan", table, "--output", tmp_path / "absent" / "rows.csv")
    assert "Is a directory" in cli.fails("scan", table, "--output", tmp_path)


def test_descriptors_are_written_straight_through(table, tmp_path):
    log = tmp_path / "log"
    log.write_text("first\n")
    with log.open("a") as file:
        for name in ("/dev/stdout", f"/dev/fd/{file.fileno()}"):
            arguments = ["scan", table, "--format=csv", "--output", name]
            assert finish(start(*arguments, stdout=file, pass_fds=[file.fileno()])) == (0, "")
    assert log.read_text() == "first\n" + PEOPLE * 2


def test_a_named_pipe_as_output(table, tmp_path):
    pipe = tmp_path / "pipe.csv"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    cli.run("scan", table, "--output", pipe)
    assert read_to_end(reader) == PEOPLE


def test_a_closed_pipe_ends_quietly(large):
    process = start("scan", large, "--format", "csv")
    assert process.stdout.readline() == b"id\n"
    process.stdout.close()
    assert (process.stderr.read(), process.wait(HANG_SECONDS)) == (b"", 0)


@pytest.mark.parametrize("line", ["scan", "scan --count", "status", "files --json", "scan --help"])
def test_a_full_disk_is_a_failure(large, line):
    with open("/dev/full", "w") as full:  # noqa: PTH123
        outcome = finish(start(*line.split(), large, stdout=full))
    assert outcome == (FAILED, "floodmark: writing standard output: No space left on device\n")


def test_a_lost_result_says_that_the_commit_stands(table):
    process = start("index", "create", table, "id", preexec_fn=lambda: os.close(1))
    code, errors = finish(process)
    assert code == FAILED
    assert "the command itself succeeded" in errors
    assert cli.run_json("status", table)["snapshot"] == 2


# Terminals


def test_parquet_is_not_sent_to_a_terminal(table):
    code, shown = on_terminal("scan", table, "--format", "parquet")
    assert code == FAILED
    assert "--output" in shown
    assert "PAR1" not in shown


def test_control_characters_never_reach_a_terminal(table_path):
    name = "a\x1b[2J\x9b\u202e\rz"
    rows = pa.table({name: [name, "é" * 20_000], "p": [name, "b"]})
    cli.write("append", table_path, rows, "--partition-by", "p")
    for arguments in [
        ("index", "create", table_path, name),
        ("status", table_path),
        ("status", table_path, "--json"),
        ("files", table_path),
        ("scan", table_path),
        ("scan", table_path, "--json"),
        ("scan", table_path, "--columns", "absent"),
        (name,),
        ("scan", table_path, "--format", "csv"),
    ]:
        shown = on_terminal(*arguments)[1].replace("\r\x1b[K", "")  # our own, for progress
        assert "[2J" in shown
        assert not re.search("[\x1b\x9b\u202e\r]", shown), arguments
    assert "é" * 20_000 in shown
    assert json.loads(on_terminal("status", table_path, "--json")[1])["columns"][0]["name"] == name
    assert name in csv_of(table_path)


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_for_terminals(table_path, monkeypatch, is_terminal):
    monkeypatch.setenv("TERM", "xterm")
    ours, theirs = pty.openpty() if is_terminal else os.pipe()
    process = start("append", table_path, "-", stdin=subprocess.PIPE, stderr=theirs)
    os.close(theirs)
    process.stdin.write(b"id\n" + b"1\n" * 100_000)  # returns once the command is reading
    process.stdin.flush()
    with pytest.raises(subprocess.TimeoutExpired):
        process.wait(0.5)  # longer than the delay before progress starts
    process.stdin.write(b"2\n")
    process.stdin.close()
    shown = read_to_end(ours)
    assert process.wait(HANG_SECONDS) == 0
    if is_terminal:
        assert "bytes received: " in shown
        assert shown.endswith("\r\x1b[K")
    else:
        assert shown == ""


# Signals


def default_signals():
    """Tests that run in the background inherit an ignored SIGINT."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_while_reading_leaves_nothing(table, spool, number):
    before = contents(table)
    process = start("append", table, "-", stdin=subprocess.PIPE, preexec_fn=default_signals)
    process.stdin.write(b"id\n" + b"1\n" * 100_000)  # returns once the command is reading
    process.stdin.flush()
    assert len(list(spool.iterdir())) == 1
    process.send_signal(number)
    assert finish(process) == (-number, "floodmark: reading standard input: cancelled\n")
    assert list(spool.iterdir()) == []
    assert contents(table) == before


def test_a_signal_cancels_the_library(table_path, tmp_path):
    pq.write_table(pa.table({"p": range(20_000), "x": range(20_000)}), tmp_path / "rows")
    process = start("append", table_path, tmp_path / "rows", "--partition-by", "p")
    while process.poll() is None and not any(table_path.glob("p=*")):
        time.sleep(0.01)
    process.terminate()
    code, errors = finish(process)
    assert code == -signal.SIGTERM
    assert "cancelled" in errors
    assert list(table_path.rglob("*.parquet")) == []


def test_a_signal_ends_a_scan_whose_reader_has_stalled(large):
    with start("scan", large, "--format", "csv") as process:
        process.stdout.readline()
        process.terminate()
        assert process.wait(HANG_SECONDS) == -signal.SIGTERM
