"""Where credentials and the endpoint come from, and that secrets stay out of tables and messages.

tests/unit/test_s3.c checks the addresses of AWS itself, which no test may contact.
"""

import json

import pytest

from support import cli
from support.s3 import ACCESS_KEY, SECRET_KEY, error

KEYS = f"aws_access_key_id = {ACCESS_KEY}\r\naws_secret_access_key={SECRET_KEY}\r\n"
WRONG_KEYS = "aws_access_key_id = nobody\naws_secret_access_key = nothing\n"
AS_OPTIONS = ("--option", f"s3.access-key={ACCESS_KEY}", "--option", f"s3.secret-key={SECRET_KEY}")


@pytest.fixture
def table(s3):
    cli.run("create", s3.url("t"), "--schema", "id INT")
    s3.proxy.reset()
    return s3.url("t")


@pytest.fixture
def aws(table, tmp_path, monkeypatch):
    """An empty ~/.aws, and no keys in the environment."""
    for name in ("ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "CONFIG_FILE", "SHARED_CREDENTIALS_FILE"):
        monkeypatch.delenv(f"AWS_{name}")
    monkeypatch.setenv("HOME", str(tmp_path))
    (tmp_path / ".aws").mkdir()
    return tmp_path / ".aws"


def signed_region(s3):
    return s3.proxy.log[-1].headers["Authorization"].split("/")[2]


def test_profiles(s3, table, aws, monkeypatch):
    (aws / "credentials").write_text(f"[default]\n{WRONG_KEYS}\n; ours\n[ work ]\n{KEYS}")
    (aws / "config").write_text("[work]\nregion = wrong\n[profile work]\nregion = eu-west-1\n")
    assert "InvalidAccessKeyId" in cli.fails("status", table)
    monkeypatch.setenv("AWS_PROFILE", "work")
    cli.run("status", table)
    assert signed_region(s3) == "eu-west-1"

    monkeypatch.setenv("AWS_REGION", "eu-north-1")
    monkeypatch.setenv("AWS_CONFIG_FILE", str((aws / "config").rename(aws / "a")))
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "~/.aws/b")
    (aws / "credentials").rename(aws / "b")
    cli.run("status", table)
    assert signed_region(s3) == "eu-north-1"

    monkeypatch.setenv("AWS_ACCESS_KEY_ID", ACCESS_KEY)
    assert "in the environment lack the secret key" in cli.fails("status", table)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    assert "SignatureDoesNotMatch" in cli.fails("status", table)
    cli.run("status", table, *AS_OPTIONS, "--option", "fs.s3a.endpoint.region=ap-south-1")
    assert signed_region(s3) == "ap-south-1"


def test_what_is_refused_before_any_request(s3, table, aws, monkeypatch):
    assert "there are no S3 credentials" in cli.fails("status", table)
    monkeypatch.setenv("AWS_PROFILE", "work")
    assert "the AWS profile 'work' is in neither" in cli.fails("status", table)
    for lines, need in [
        (f"role_arn = arn:aws:iam::1:role/r\n{KEYS}", "a role (role_arn)"),
        ("sso_session = corp", "SSO (sso_session)"),
        ("credential_process = /bin/false", "a credential process"),
    ]:
        (aws / "config").write_text(f"[profile work]\n{lines}")
        message = cli.fails("status", table)
        assert f"the AWS profile 'work' needs {need}" in message
        assert "aws configure export-credentials" in message
    (aws / "config").write_text("[profile work]\nhunter2\n")
    message = cli.fails("status", table)
    assert ("line 2 of" in message, "hunter2" in message) == (True, False)

    monkeypatch.delenv("AWS_PROFILE")
    for option, words in [
        ("s3.server-side-encryption.key=hunter2", "s3.server-side-encryption.key is not supported"),
        ("s3.secret-key:hunter2=", "s3.secret-key is not supported"),
        ("s3.secret-key:hunter2", "takes KEY=VALUE"),
        ("s3.session.token=hunter2\nx: y", "line break"),
        ("s3.endpoint=http://me:hunter2@127.0.0.1:1", "is not of the form"),
    ]:
        arguments = ("status", table, *AS_OPTIONS, "--option", option)
        message = cli.fails(*arguments, expect=(cli.FAILED, cli.WRONG_USAGE))
        assert (words in message, "hunter2" in message) == (True, False), message
    for command in (("status",), ("append", aws / "t")):
        message = cli.fails(*command, "s3://me:hunter2@bucket/t", *AS_OPTIONS)
        assert ("no credentials" in message, "hunter2" in message) == (True, False), message
    assert s3.proxy.log == []


def test_options_for_the_store_are_neither_saved_nor_shown(s3, aws):
    table = s3.url("new")
    options = (*AS_OPTIONS, "--option", "floodmark.s3.single-writer=true", "--option", "a=b")
    shown = cli.run("append", table, s3.put("in.csv", b"id\n1\n"), *options, "--json").stdout
    schema = json.loads(s3.get("new/schema/schema-0"))
    assert schema["options"]["a"] == "b"
    assert "s3." not in json.dumps(schema) + shown
    assert "never saved" in cli.fails("alter", table, "set-option", "s3.secret-key=x", *options)

    # Other engines do save them.
    schema["options"]["s3.secret-key"] = "hunter2"
    s3.put("new/schema/schema-0", json.dumps(schema).encode())
    shown = cli.run("status", table, "--json", "--html", aws / "page", *options).stdout
    shown += cli.run("alter", table, "add-column", "x", "INT", "--json", *options).stdout
    assert "hunter2" not in shown + (aws / "page").read_text()
    cli.run("alter", table, "reset-option", "s3.secret-key", *options)
    assert b"hunter2" not in s3.get("new/schema/schema-2")


def test_secrets_in_other_spellings_are_neither_saved_nor_echoed(table_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL_S3", "http://127.0.0.1:1")
    monkeypatch.chdir(table_path.parent)
    create = ("create", table_path, "--schema", "secret_key INT")
    for said in (
        cli.fails("status", "s3n://key:hun/ter2@bucket/t"),
        cli.fails(*create, "--option=global-index.external-path=s3://key:hun/ter2@bucket/t"),
        cli.fails(*create, "--option=data-file.external-paths=file:///a, s3://key:hun/ter2@b/t"),
    ):
        assert "no credentials" in said
        assert "ter2" not in said
    assert "use s3://" in cli.fails("create", "S3://bucket/t", *create[2:])

    keys = ["spark.hadoop.fs.s3a.secret.key", "AWS_SECRET_ACCESS_KEY", "fs.oss.accessKeySecret"]
    keys += ["secret", "token"]
    column_option = "parquet.bloom.filter.enabled#secret_key"
    cli.run(*create, f"--option={column_option}=false", *(f"--option={k}=hunter2" for k in keys))
    schema = (table_path / "schema" / "schema-0").read_text()
    assert "hunter2" not in schema
    assert column_option in schema


def test_a_session_token_is_signed_and_never_echoed(s3, table, monkeypatch):
    token = "FwoGZXIvYXdzEBYaDH/a+long=token"
    monkeypatch.setenv("AWS_SESSION_TOKEN", token)
    s3.proxy.inject("", error(400, "InvalidToken", f"Bad: {token[:20]}"))
    s3.proxy.inject("", error(403, "AccessDenied", f"Bad: {SECRET_KEY}"))
    assert cli.fails("status", table).endswith("HTTP 400 InvalidToken\n")
    assert "Bad" not in cli.fails("status", table)
    headers = s3.proxy.log[0].headers
    assert headers["x-amz-security-token"] == token
    assert "x-amz-security-token" in headers["Authorization"]


def test_a_mistyped_proxy_is_not_quoted(table, monkeypatch):
    monkeypatch.setenv("no_proxy", "nothing.invalid")
    for proxy in ("http://me:hun#ter2@127.0.0.1:1", "htp://me:hunter2@127.0.0.1:1"):
        monkeypatch.setenv("http_proxy", proxy)
        message = cli.fails("status", table)
        assert ("http_proxy" in message, "ter2" in message) == (True, False), message


def test_without_libcurl_only_s3_is_refused(table, table_path, tmp_path, monkeypatch):
    for name in ("libcurl.so.4", "libcurl-gnutls.so.4"):
        (tmp_path / name).write_text("not a library")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path))
    cli.run("create", table_path, "--schema", "id INT")
    assert "S3 needs libcurl.so.4" in cli.fails("status", table)
