"""`cmake --install` and the .deb, of the release build. installed_wheel.py has the wheel."""

import re

import pytest

from support import ROOT, manual
from support.installed import RELEASE, USERS, check_main_job, run

EXAMPLES = ROOT / "examples" / "c"
STRICT = ("-Wall", "-Wextra", "-Werror", "-pedantic")


def listing(prefix):
    return {str(path.relative_to(prefix)) for path in prefix.rglob("*") if not path.is_dir()}


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installed tree that has since been moved."""
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", RELEASE, "--prefix", folder / "first", cwd=folder)
    return (folder / "first").rename(folder / "moved")


def test_the_main_job_runs_from_the_prefix_and_the_unpacked_deb(prefix, tmp_path):
    run("cpack", "--config", RELEASE / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    (deb,) = tmp_path.glob("floodmark_*.deb")
    run("dpkg-deb", "--extract", deb, "unpacked", cwd=tmp_path)
    assert listing(tmp_path / "unpacked" / "usr") == listing(prefix)
    for number, root in enumerate((prefix, tmp_path / "unpacked" / "usr")):
        (tmp_path / str(number)).mkdir()
        check_main_job(root / "bin" / "floodmark", tmp_path / str(number))

    depends, recommends = (
        run("dpkg-deb", "--field", deb, field, cwd=tmp_path) for field in ("Depends", "Recommends")
    )
    for name in ("libc6", "libzstd", "liblz4", "libsnappy", "zlib", "libbrotli", "libjansson"):
        assert name in depends
    loader = (ROOT / "src" / "storage" / "s3_libraries.c").read_text()
    loaded = re.findall(r'library \w+ = \{"([^"]+)"', loader)
    assert [(name in recommends, name in depends) for name in loaded] == [(True, False)] * 3


def test_programs_build_with_pkg_config_alone(prefix, tmp_path):
    (package_file,) = prefix.rglob("floodmark.pc")
    libraries = package_file.parents[1]

    def flags(*more):
        command = ("pkg-config", "--cflags", "--libs", *more, "floodmark")
        return run(*command, cwd=tmp_path, PKG_CONFIG_LIBDIR=package_file.parent).split()

    def output(*command):
        return run(*command, cwd=tmp_path, LD_LIBRARY_PATH=libraries)

    (tmp_path / "users.csv").write_text(USERS)
    (tmp_path / "manual.c").write_text(manual.program("docs/c-api.md", "c"))
    output("cc", "-std=c11", *STRICT, EXAMPLES / "job.c", *flags(), "-o", "job")
    output("c++", "-std=c++11", *STRICT, EXAMPLES / "count.cpp", *flags(), "-o", "count")
    static = (libraries / "libfloodmark.a", "-Wl,--as-needed", *flags("--static"))
    output("cc", "-std=c11", *STRICT, "manual.c", *static, "-o", "manual")
    assert "libfloodmark" not in output("ldd", "manual")
    assert output("./job", "t", "users.csv") == "id,name\n2,Grace\n"
    assert output("./count", "t", "name > 'B'") == "2\n"
    assert output("./manual") == "appended 3 rows\nsum 5\n"


def test_programs_build_with_find_package(prefix, tmp_path):
    (tmp_path / "users.csv").write_text(USERS)
    run("cmake", "-S", EXAMPLES, "-B", "b", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    run("cmake", "--build", "b", cwd=tmp_path, MAKEFLAGS="")
    for name, is_shared in (("job", True), ("job_static", False)):
        assert run(f"b/{name}", name, "users.csv", cwd=tmp_path) == "id,name\n2,Grace\n"
        assert (str(prefix) in run("ldd", f"b/{name}", cwd=tmp_path)) == is_shared


def test_the_man_page_and_the_completions_have_what_help_has(prefix):
    def complete(*words):
        script = (
            '. "$0"; COMP_WORDS=(floodmark "$@"); COMP_CWORD=$#; _floodmark; echo "${COMPREPLY[*]}"'
        )
        path = prefix / "share/bash-completion/completions/floodmark"
        return set(run("bash", "-c", script, path, *words, cwd=prefix).split())

    def help_of(*words):
        return run("bin/floodmark", *words, "--help", cwd=prefix)

    page = (prefix / "share/man/man1/floodmark.1").read_text().replace("\\-", "-")
    fish = (prefix / "share/fish/vendor_completions.d/floodmark.fish").read_text()
    common, *sections = page.split("\n.SS ")
    commands = re.findall(r"^  ([a-z]+(?: [a-z]+)?)  ", help_of(), re.M)
    assert len(commands) > 20
    assert [section.split("\n")[0] for section in sections] == commands
    assert complete("") == complete("help", "") == {name.split()[0] for name in commands}
    for name, section in zip(commands[:-1], sections, strict=False):  # the last is help
        flags = set(re.findall(r"^  (--[a-z-]+)", help_of(*name.split()), re.M))
        assert set(re.findall(r"\\fB(--[a-z-]+)", common + section)) == flags
        assert complete(*name.split(), "t", "--") == flags
        offered = re.findall(rf"""-l (\S+) (?:-[^n]|-n '\S+ "{name}\*")""", fish)
        assert {f"--{flag}" for flag in offered} == flags
    assert complete("index", "") == {"create", "refresh", "drop"}
    assert complete("scan", "t", "--format", "") == {"table", "csv", "jsonl", "parquet"}
    assert complete("scan", "") == set()  # so bash offers files
