"""The manual is true: its examples run, its synopses parse, and what it names exists.

Every fenced block is run or is listed in NOT_RUN. Python examples and the checks of the grammar,
which start the command many times, use the release build.
"""

import functools
import itertools
import re
import shlex
import subprocess
from typing import NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from support import ROOT, cli, library, manual
from support.installed import RELEASE, USERS
from support.stepped import Paused

# These need a cluster, so tests/spark runs their Python, and `make test-install` their shell.
SPARK_PAGES = ("docs/spark.md", "docs/spark-and-flink.md")
PAGES = [page for page in manual.PAGES if page not in SPARK_PAGES]
TUTORIAL = "docs/tutorial.md"
CONFLICT_MESSAGE = "docs/concurrency.md#conflicts"

# Their syntax, make targets and paths are still checked.
NOT_RUN = {
    "README.md#floodmark": "installs packages and runs these tests; test_cli.py runs the demo",
    "docs/installing.md#the-command-and-the-library": "needs root; test_install.py uses a prefix",
    "docs/installing.md#python": "builds a wheel, which `make test-install` does",
    "docs/s3.md#settings": "needs the AWS command and an account",
    "docs/testing.md#faults": "a long run on a build of its own; `make test` samples it",
    "docs/testing.md#simulation": "a long run on a build of its own; `make test` samples it",
    "docs/testing.md#processes": "runs a file of this suite",
    "docs/testing.md#fuzzing": "fuzzes for hours; `make test` runs its first line",
}


class Scene(NamedTuple):
    """A script that makes what a page's examples assume, and one that prints what they did."""

    before: str = ""
    after: str = ""
    prints: str = ""


FLIGHTS = "floodmark append db.db/flights flights.parquet --partition-by month\n"
DELAYS = "floodmark update db.db/flights delays.csv --key id\n"
SCENES = {
    "README.md": Scene(
        after="floodmark scan db.db/flights --columns dep_delay --format csv; ls *.html",
        prints="dep_delay\n5\n600\n0\nstatus.html\n",
    ),
    "docs/blobs.md": Scene(
        after="floodmark append one one.parquet > log; floodmark scan one --format csv",
        prints="id,label,picture\n7,cat,0xcafe\n",
    ),
    "docs/c-api.md": Scene(after="cat printed", prints="appended 3 rows\nsum 5\n"),
    "docs/concurrency.md": Scene(
        before=r"printf 'id,n\n1,7\n2,7\n' | floodmark append db.db/stock -",
        after="floodmark scan db.db/stock --format csv",
        prints="id,n\n1,8\n2,7\n",
    ),
    "docs/copy.md": Scene(
        before=FLIGHTS + "floodmark tag create db.db/flights 2013\n" + FLIGHTS,
        after="for t in db.db/flights_{test,2013} s3://lake/db.db/flights; do\n"
        "floodmark scan $t --count; done",
        prints="6\n3\n2\n",
    ),
    "docs/deletes.md": Scene(
        before=r"printf 'id,name\n6,Ada\n7,Mary\n' |"
        "floodmark append db.db/users - --option file.compression=none",
        after="grep -rhao --include '*.parquet' -e Ada -e Mary db.db/users | sort -u",
        prints="Ada\n",
    ),
    "docs/history.md": Scene(FLIGHTS, "ls db.db/flights/tag", "tag-before-backfill\n"),
    "docs/indexes.md": Scene(
        FLIGHTS, "floodmark status db.db/flights | grep -c '^ *fresh .*bitmap'", "2\n"
    ),
    "docs/schema.md": Scene(
        before="floodmark append db.db/users users.csv",
        after="floodmark scan db.db/users --limit 1 --format csv",
        prints="id,full_name,score\n1,Ada,\n",
    ),
    "docs/s3.md": Scene(after="floodmark scan s3://lake/db.db/flights --count", prints="3\n"),
    "docs/verify.md": Scene(FLIGHTS + DELAYS),
    "docs/wire.md": Scene(
        before=FLIGHTS + DELAYS,
        after="floodmark files db.db/flights | grep -c parquet; ls task.bin message.bin",
        prints="2\nmessage.bin\ntask.bin\n",
    ),
}


def runnable(page):
    return [block for block in manual.blocks(page) if block.name not in NOT_RUN]


def spans(page):
    """The pieces of code in the page's prose."""
    return re.findall(r"`([^`\n]+)`", manual.prose(page))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, with the input files that the pages name."""
    flights = {"id": [1, 2, 3], "month": [1, 1, 12], "tailnum": ["N14228", "N24211", "N619AA"]}
    for name, rows in {
        "flights": pa.table(flights | {"carrier": ["UA", "UA", "AA"], "dep_delay": [0, 0, 0]}),
        "photos": pa.table({"id": [6, 7], "label": ["dog", "cat"], "picture": [b"\1", b"\2"]}),
        "retouched": pa.table({"id": [7], "picture": [b"\xca\xfe"]}),
    }.items():
        pq.write_table(rows, tmp_path / f"{name}.parquet")
    (tmp_path / "delays.csv").write_text("id,dep_delay\n1,5\n2,900\n")
    (tmp_path / "users.csv").write_text(USERS)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def lake(s3, folder, monkeypatch):
    """The buckets and the profile that the pages name, on the test server. Gives its URL."""
    for bucket in ("lake", "drop"):
        s3.files.create_dir(bucket)
        s3.files.delete_dir_contents(bucket)
    with s3.files.open_output_stream("drop/flights.parquet") as stream:
        stream.write((folder / "flights.parquet").read_bytes())
    (folder / "aws-config").write_text("[profile lake]\nregion = eu-west-1\n")
    monkeypatch.setenv("AWS_CONFIG_FILE", str(folder / "aws-config"))
    return s3.proxy.url


# Examples


def run_c(source, folder):
    """Builds it on the library under test, and leaves its output in the file `printed`."""
    (folder / "example.c").write_text(source)
    sanitizers = "-fsanitize=address,undefined" if library.preloads() else ""
    manual.shell(
        f'cc -std=c11 -Wall -Wextra -Werror -pedantic {sanitizers} -I "$ROOT/include" example.c '
        '-L "$BUILD" -lfloodmark -Wl,-rpath,"$BUILD"\n./a.out > printed',
        folder,
        ROOT=ROOT,
        BUILD=cli.BUILD,
    )


@pytest.mark.parametrize("page", [page for page in PAGES if page != TUTORIAL and runnable(page)])
def test_the_examples_run(page, folder, request):
    """A page's blocks run in order, in one folder. Those in Python share their names."""
    blocks = [block for block in runnable(page) if block.name != CONFLICT_MESSAGE]
    uses_s3 = any("s3://" in block.text for block in blocks)
    endpoint = request.getfixturevalue("lake") if uses_s3 else None
    scene, names = SCENES.get(page, Scene()), {}
    manual.shell(scene.before, folder)
    for block in blocks:
        if block.language == "sh":
            # Only the test server is reached, whichever one the page names.
            manual.shell(re.sub(r"(?i)(endpoint\w*=)\S+", rf"\g<1>{endpoint}", block.text), folder)
        elif block.language == "python":
            exec(compile(block.text, block.name, "exec"), names)
        elif block.language == "c":
            run_c(block.text, folder)
        else:
            pytest.fail(f"{block.name} is not sh, python or c: mark it so, or list it in NOT_RUN")
    assert manual.shell(scene.after, folder) == scene.prints


def test_what_is_not_run_exists_and_parses():
    blocks = {block.name: block for page in PAGES for block in manual.blocks(page)}
    for name in NOT_RUN:
        subprocess.run(["bash", "-n"], input=blocks[name].text, text=True, check=True)
    assert [page for page in SCENES if not runnable(page)] == []


def test_the_conflict_message_is_the_real_one(table_path):
    (shown,) = (b.text for b in manual.blocks("docs/concurrency.md") if b.name == CONFLICT_MESSAGE)
    cli.write("append", table_path, pa.table({"id": range(10), "x": range(10)}))
    cli.run("index", "create", table_path, "id")
    update = ("update", table_path, "--set", "x = -1", "--where")
    with Paused("commit", *update, "id = 1", expect=cli.CONFLICT) as loser:
        cli.run(*update, "id = 2")
    assert loser.stderr == shown


def steady(output):
    """The words of the output without names and times, and apart from them its sizes in bytes."""
    output = re.sub(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", "UUID", output)
    output = re.sub(r"\d{4}-\d\d-\d\dT[\d:]{8}Z", "TIME", output)
    size = r"([\d.]+) (B|KiB|MiB)\b"
    units = {"B": 1, "KiB": 2**10, "MiB": 2**20}
    sizes = [float(number) * units[unit] for number, unit in re.findall(size, output)]
    return [line.split() for line in re.sub(size, "SIZE", output).splitlines()], sizes


def test_the_tutorial_shows_what_its_commands_print(tmp_path):
    *sessions, crontab = manual.blocks(TUTORIAL)
    assert {block.language for block in sessions} == {"console"}
    steps = [step for block in sessions for step in block.session()]
    script = "".join(f"{command}\nprintf '\\0'\n" for command, _ in steps)
    outputs = manual.shell(script, tmp_path, HOME=tmp_path).split("\0")[:-1]
    for (command, shown), printed in zip(steps, outputs, strict=True):
        (words, sizes), (shown_words, shown_sizes) = steady(printed), steady(shown)
        assert words == shown_words, f"$ {command}\n{printed}"
        # Sizes move with the version of zstd.
        assert sizes == pytest.approx(shown_sizes, rel=0.25), f"$ {command}\n{printed}"

    (job,) = re.findall(r"^(?:[\d*]+ ){5}([^%\n]+)$", crontab.text, re.M)  # cron ends a line at %

    def mail():
        return manual.shell(f"sh -c {shlex.quote(job)}", tmp_path, HOME=tmp_path)

    assert mail() == ""
    assert "Expired no snapshots" in (tmp_path / "tutorial/maintain.log").read_text()
    (tmp_path / "tutorial/shop.db").rename(tmp_path / "gone")
    assert "is not a Paimon table" in mail()


# The command's grammar


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", text))


def usage(*words):
    """Requires the words to be correct usage, and returns what the command prints."""
    result = subprocess.run(
        [RELEASE / "floodmark", *words], capture_output=True, text=True, check=False
    )
    assert result.returncode in (cli.DONE, cli.FAILED), f"{words}: {result.stderr}"
    return result.stdout


@functools.cache
def grammar():
    """Each command's flags, by its help. Those of every command are under ""."""

    def listed(*words):
        return set(re.findall(r"^  (--[a-z-]+)", usage("help", *words), re.M))

    names = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", usage("help"), re.M)
    return {"": listed()} | {name: listed(*name.split()) for name in names if name != "help"}


def command_of(text):
    return next((name for name in grammar() if name and f"{text} ".startswith(f"{name} ")), None)


def table_rows(page, title):
    """The cells of the page's table whose first column has that title."""
    body = re.search(rf"^\| {title} \|.*\n.*\n((?:\|.*\n)+)", manual.prose(page), re.M)[1]
    return [re.split(r"(?<!\\)\|", line)[1:-1] for line in body.splitlines()]


def test_the_table_of_commands_is_the_grammar(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    file_flags = flags_in(" ".join(row[0] for row in table_rows("docs/files.md", "Flag")))
    documented = {name: set() for name in grammar() if name}
    for synopses, _, flags in table_rows("docs/commands.md", "Command"):
        first, *others = re.findall("`([^`]+)`", synopses)
        name = command_of(first)
        documented[name] |= flags_in(synopses + flags)
        documented[name] |= file_flags if "[file flags]" in flags else set()
        for synopsis in (first, *(f"{name} TABLE {other}" for other in others)):
            words = shlex.split(re.sub(r",?\.\.|[\[\]]", "", synopsis))
            values = {"N": "1", "KIND": "split"}
            usage(*(values.get(word, word) for word in words))
    for name, flags in documented.items():
        assert flags <= grammar()[name], name
        assert grammar()[name] - flags <= grammar()[""] | {"--dry-run"}, name


@pytest.mark.parametrize("page", PAGES)
def test_flags_in_the_prose_are_the_commands(page):
    of_the_fault_sweep = {"--all", "--seed"} if page == "docs/testing.md" else set()
    known = set().union(*grammar().values(), of_the_fault_sweep)
    for span in spans(page):
        name = command_of(span.removeprefix("floodmark "))
        if name or span.startswith(("--", "floodmark ")):
            assert flags_in(span) <= (grammar()[name] if name else known), span


def test_the_predicates_and_literals_are_accepted(table_path):
    columns = "dep_delay INT, origin STRING, tailnum STRING, month INT, day INT, "
    columns += "n DOUBLE, d DATE, t TIME, ts TIMESTAMP, b BOOLEAN, x BYTES"
    cli.run("create", table_path, "--schema", columns)
    tests = [row[1].strip(" `") for row in table_rows("docs/commands.md", "Form")]
    takers = {"'": "origin", "DATE": "d", "TIMESTAMP": "ts", "TIME": "t", "X'": "x"}
    takers |= {"TRUE": "b", "FALSE": "b", "": "n"}
    for _, examples in table_rows("docs/commands.md", "Literal"):
        for literal in re.findall("`([^`]+)`", examples):
            column = next(name for start, name in takers.items() if literal.startswith(start))
            tests.append(f"{column} = {literal}")
    where = " OR ".join(f"({test})" for test in tests)
    assert cli.run("scan", table_path, "--count", "--where", where).stdout == "0\n"


# Links and names


@pytest.mark.parametrize("page", manual.PAGES)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!https?://)([^)]+)\)", re.sub("`.*?`", "", manual.prose(page))):
        path, _, anchor = link.partition("#")
        target = ((ROOT / page).parent / path).resolve() if path else ROOT / page
        assert target.exists(), link
        assert not anchor or anchor in manual.anchors(target.relative_to(ROOT)), link


def test_the_readme_lists_every_page_and_the_tutorial_first():
    listed = [re.search(r"\((.*?)\)", row[0])[1] for row in table_rows("README.md", "Page")]
    assert listed[0] == TUTORIAL
    assert sorted(listed) == manual.PAGES[1:]


@functools.cache
def source_words():
    """The C names and our options' names, as the library's source has them."""
    paths = itertools.chain((ROOT / "src").rglob("*.[ch]"), (ROOT / "include").rglob("*.h"))
    text = "".join(path.read_text() for path in paths)
    return set(re.findall(r"\b(?:fm|FM)_\w+|floodmark\.[a-z0-9.-]+", text))


@pytest.mark.parametrize("page", PAGES)
def test_paths_targets_functions_and_options_exist(page):
    excused = [block.text for block in manual.blocks(page) if block.name in NOT_RUN]
    code = re.sub(" #.*", "", "\n".join(spans(page) + excused))
    tracked = r"(?<![\w/])(?:bench|cli|examples|packaging|python|scripts|src|tests)/[a-z_0-9/.*-]*"
    for path in re.findall(tracked, code):
        assert any(ROOT.glob(path.rstrip("/"))), path
    rules = re.findall(r"^([a-z -]+):", (ROOT / "Makefile").read_text(), re.M)
    assert set(re.findall(r"\bmake ([a-z][a-z-]*)", code)) <= set(" ".join(rules).split())
    options = r"(?<![\w/.])floodmark\.[a-z0-9.]+-[a-z-]+"
    assert set(re.findall(rf"\b(?:fm|FM)_\w+|{options}", code)) - source_words() == set()
