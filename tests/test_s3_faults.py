"""What a failing store, network or certificate does to a command and its table."""

import os
import signal
import ssl
import subprocess
import threading

import pytest

from support import cli
from support import s3 as faults
from support.s3 import Proxy, error

PUBLISH = "^PUT .*snapshot-2$"
TWO_ATTEMPTS = ("--option", "s3.attempts.maximum=2")


@pytest.fixture
def table(s3):
    url = s3.url("t")
    append(url, 1)
    s3.proxy.reset()
    return url


def append(table, number, *arguments, **keywords):
    return cli.run("append", table, "-", *arguments, stdin=f"id\n{number}\n", **keywords)


def ids(table, *arguments):
    return cli.scan(table, *arguments)["id"].to_pylist()


def test_every_kind_of_request_is_repeated(s3, table):
    for pattern in ("list-type", "LATEST", "^HEAD", "^GET .*list-", "^PUT .*data-", "^DELETE"):
        s3.proxy.inject(pattern, error(503, "SlowDown"), faults.drops)
    s3.proxy.inject("^PUT .*manifest", faults.loses_reply, error(400, "RequestTimeout"))
    s3.proxy.inject("^PUT .*probe", faults.passes, faults.loses_reply)
    append(table, 2)
    s3.proxy.reset()

    for pattern in ("list-type", "schema-0", "manifest-", "data-"):
        s3.proxy.inject(pattern, faults.truncates, error(500, "InternalError"))
    s3.proxy.inject("snapshot-2", faults.hangs)
    assert ids(table, "--option", "s3.connection.timeout=2s") == [1, 2]
    s3.proxy.reset()
    assert ".floodmark-probe" not in s3.keys("t")


def test_attempts_are_bounded_and_a_failed_append_leaves_nothing(s3, table):
    before = s3.keys()
    s3.proxy.inject("^PUT .*manifest-list", error(503, "SlowDown"), forever=True)
    message = append(table, 2, *TWO_ATTEMPTS, expect=cli.FAILED).stderr
    assert f"cannot write {table}/manifest/manifest-list-" in message
    assert "HTTP 503 SlowDown: Injected; gave up after 2 attempts" in message
    assert len(s3.proxy.seen("^PUT .*manifest-list")) == 2
    assert s3.keys() == before

    closed = ("--option", f"s3.endpoint=http://127.0.0.1:{faults.free_port()}")
    assert "gave up after 2 attempts" in cli.fails("status", table, *closed, *TWO_ATTEMPTS)
    assert "NoSuchBucket" in cli.fails("append", "s3://absent/t", "-", stdin="id\n1\n")


def test_replies_that_are_not_what_was_asked_for(s3, table):
    def answers(status, body, headers=None):
        return lambda call: call.answer(status, headers or {}, body)

    endless = b"<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"
    shifted = {"Content-Range": "bytes 1-1/9999"}
    for pattern, fault, words in [
        ("list-type", answers(200, b"<html><p>Welcome</p></html>"), "not the listing"),
        ("list-type", answers(200, b"<ListBucketResult>"), "not S3's XML"),
        ("list-type", answers(200, b"<!DOCTYPE a []><ListBucketResult/>"), "not S3's XML"),
        ("list-type", answers(200, endless), "not the listing"),
        ("data-", answers(200, b"x" * 9999), "more than was asked for"),
        ("data-", answers(206, b"x", shifted), "other bytes than were asked for"),
    ]:
        s3.proxy.inject(pattern, fault, forever=True)
        assert words in cli.fails("scan", table)
        s3.proxy.reset()

    (name,) = s3.keys("t/bucket-0")
    s3.put(f"t/bucket-0/{name}", s3.get(f"t/bucket-0/{name}")[:-1])
    assert f"{name} ends before byte" in cli.fails("scan", table)
    s3.files.delete_file(f"{s3.name}/t/bucket-0/{name}")
    assert f"{name}: there is no such object" in cli.fails("scan", table)


@pytest.mark.parametrize(
    ("story", "statuses"),
    [
        ([faults.loses_reply], [0, 412]),
        ([error(409, "ConditionalRequestConflict")], [409, 200]),
        ([faults.drops, faults.drops], [0, 0, 200]),
    ],
)
def test_a_publish_that_is_repeated_commits_once(s3, table, story, statuses):
    s3.proxy.inject(PUBLISH, *story)
    append(table, 2)
    assert [exchange.status for exchange in s3.proxy.seen("^PUT .*snapshot-")] == statuses
    assert ids(table) == [1, 2]


def test_a_rival_wins_while_the_publish_is_lost(s3, table):
    s3.proxy.inject(PUBLISH, faults.after(lambda: append(table, 2), faults.drops))
    append(table, 3)
    assert [exchange.status for exchange in s3.proxy.seen(PUBLISH)] == [0, 200, 412]
    assert ids(table) == [1, 2, 3]


def test_a_rival_with_the_same_bytes_is_told_apart(s3, table):
    tag = ("tag", "create", table, "v")
    s3.proxy.inject("^PUT .*tag-v", faults.after(lambda: cli.run(*tag)))
    assert "already" in cli.fails(*tag)


def test_a_publish_that_is_never_answered_is_looked_up(s3, table):
    s3.proxy.inject(PUBLISH, faults.loses_reply, forever=True)
    append(table, 2, *TWO_ATTEMPTS)
    assert ids(table) == [1, 2]

    s3.proxy.inject("^PUT .*snapshot-3", faults.loses_reply, forever=True)
    s3.proxy.inject("^GET .*snapshot-3", faults.drops, forever=True)
    assert "may still have landed" in append(table, 3, *TWO_ATTEMPTS, expect=cli.FAILED).stderr
    s3.proxy.reset()
    assert ids(table) == [1, 2, 3]

    before = s3.keys()
    s3.proxy.inject("^PUT .*snapshot-4", error(403, "AccessDenied"))
    assert "landed" not in append(table, 4, expect=cli.FAILED).stderr
    assert s3.keys() == before


def test_a_publish_that_landed_keeps_its_files_when_an_unseen_repeat_is_refused(s3, table):
    def repeated_by_a_proxy(call):
        call.forward()
        error(429, "SlowDown")(call)

    s3.proxy.inject(PUBLISH, repeated_by_a_proxy, forever=True)
    append(table, 2, *TWO_ATTEMPTS)

    # libcurl repeats a request on a kept connection by itself. Here the look is refused too.
    expired = error(400, "ExpiredToken")
    s3.proxy.inject("^PUT .*snapshot-3", faults.loses_reply, expired)
    s3.proxy.inject("^GET .*snapshot-3", expired, forever=True)
    assert "may still have landed" in append(table, 3, expect=cli.FAILED).stderr
    s3.proxy.reset()
    assert ids(table) == [1, 2, 3]

    s3.proxy.inject("^PUT .*snapshot-4", error(409, "ConditionalRequestConflict"), forever=True)
    assert "may still have landed" in append(table, 4, *TWO_ATTEMPTS, expect=cli.FAILED).stderr


def test_a_new_table_whose_schema_is_never_acknowledged(s3):
    s3.proxy.inject("^PUT .*schema-0", faults.loses_reply, forever=True)
    append(s3.url("t"), 1, *TWO_ATTEMPTS)
    assert ids(s3.url("t")) == [1]


def overwrites(call):
    status, headers, body = call.forward()
    call.answer(*((200, {}, b"") if status == 412 else (status, headers, body)))


def has_no_conditions(call):
    (error(501, "NotImplemented") if "If-None-Match" in call.headers else faults.passes)(call)


@pytest.mark.parametrize("store", [overwrites, has_no_conditions])
def test_a_store_without_conditional_writes_needs_a_single_writer(s3, table, store):
    append(table, 2)
    before = s3.keys()
    s3.proxy.inject("^PUT", store, forever=True)
    for command in (
        ("append", table, "-"),
        ("expire", table, "--retain", 1),
        ("create", s3.url("new"), "--schema", "id INT"),
    ):
        message = cli.fails(*command, stdin="id\n3\n")
        assert "does not honour If-None-Match" in message
        assert "--option floodmark.s3.single-writer=true" in message
    assert s3.keys() == before

    append(table, 3, "--option", "floodmark.s3.single-writer=true")
    assert ids(table) == [1, 2, 3]


def test_an_interrupt_ends_a_request_that_hangs_and_tidies_up(s3, table, tmp_path):
    before = s3.keys()
    is_waiting = threading.Event()
    s3.proxy.inject("^PUT .*manifest-list", faults.after(is_waiting.set, faults.hangs))
    (tmp_path / "in.csv").write_text("id\n2\n")
    command = [cli.BUILD / "floodmark", "append", table, tmp_path / "in.csv"]
    command += ["--option", "s3.connection.timeout=1h"]
    with subprocess.Popen(command, env=cli.environment(), stderr=subprocess.DEVNULL) as process:
        try:
            assert is_waiting.wait(300)
            process.terminate()
            assert process.wait(300) == -signal.SIGTERM
        finally:
            process.kill()
    assert s3.keys() == before


def test_a_redirect_is_not_followed(s3, minio, table):
    elsewhere = Proxy(minio.port)
    moved = {"Location": f"{elsewhere.url}/{s3.name}"}
    s3.proxy.inject("", error(307, "TemporaryRedirect", headers=moved))
    s3.proxy.inject("", error(301, "Moved", headers=moved | {"x-amz-bucket-region": "eu-west-1"}))
    assert "redirects are not followed" in cli.fails("scan", table)
    assert "set AWS_REGION=eu-west-1" in cli.fails("scan", table)
    elsewhere.close()
    assert elsewhere.log == []


def self_signed(folder, name):
    """A server's context, and the path of its certificate."""
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    more = ["-addext", f"subjectAltName={name}", "-keyout", key, "-out", certificate]
    variables = os.environ | {"HOME": str(folder)}
    subprocess.run(command.split() + more, check=True, capture_output=True, env=variables)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    return context, str(certificate)


def test_certificates_are_verified(minio, table, tmp_path, monkeypatch):
    tls, certificate = self_signed(tmp_path, "IP:127.0.0.1")
    other_tls, other_certificate = self_signed(tmp_path, "DNS:other.invalid")
    secure, misnamed = Proxy(minio.port, tls), Proxy(minio.port, other_tls)
    for proxy, bundle in ((secure, ""), (secure, other_certificate), (misnamed, other_certificate)):
        monkeypatch.setenv("AWS_ENDPOINT_URL_S3", proxy.url)
        monkeypatch.setenv("AWS_CA_BUNDLE", bundle)
        assert "name its certificate in AWS_CA_BUNDLE" in cli.fails("scan", table)
        assert proxy.log == []

    monkeypatch.setenv("AWS_CA_BUNDLE", certificate)
    append(table, 2, "--option", f"s3.endpoint={secure.url.removeprefix('https://')}")
    assert secure.seen(PUBLISH)
    secure.close()
    misnamed.close()


def test_each_allocation_fails_in_turn(s3, minio, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{minio.port}")
    cli.run_tool("storage_sweep", s3.url("t"), 100)
