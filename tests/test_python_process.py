"""The Python package in a process of its own: Ctrl-C, threads, forks and exit."""

import sys

from support import folders
from support.installed import RELEASE, run

START = """
import faulthandler, itertools, os, signal, sys, threading, time
import floodmark, pyarrow as pa
faulthandler.dump_traceback_later(120, exit=True)
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
table = floodmark.open("t", allow_missing=True, threads=4)
numbers = pa.array(range(100_000))
rows = pa.table({"a": numbers, "b": numbers, "c": numbers})
table.append(rows)

def interrupted(work):
    try:
        try:
            work()
        finally:
            (lambda: None)()  # where an exception that a stream has put off is raised
    except KeyboardInterrupt as error:
        return error
    raise AssertionError("it was not interrupted")

def stream(batches):
    return pa.RecordBatchReader.from_batches(rows.schema, batches)
"""


def run_script(script, folder):
    return run(sys.executable, "-c", START + script, cwd=folder, PYTHONPATH=RELEASE / "python")


def test_ctrl_c_stops_the_main_threads_call_and_no_other(tmp_path):
    script = """
batch = rows.to_batches()[0]
entered, go_on = threading.Event(), threading.Event()
def slowly():
    yield batch
    entered.set()
    go_on.wait()
    yield batch
other = threading.Thread(target=table.append, args=[stream(slowly())])
other.start()
entered.wait()

# No Python code runs in this endless call, so only the library can end it, and the thread that
# sends the signal runs only if the call has released the GIL.
taken = itertools.count()
def press_once_it_runs():
    while repr(taken) == "count(0)":
        time.sleep(0.001)
    os.kill(os.getpid(), signal.SIGINT)
threading.Thread(target=press_once_it_runs).start()
endless = itertools.compress(itertools.repeat(batch), map(bool, taken))
error = interrupted(lambda: table.append(stream(endless)))
assert "cancelled" in error.__notes__[0], error.__notes__
go_on.set()
other.join()

def pressing():
    yield batch
    signal.raise_signal(signal.SIGINT)
    yield batch
interrupted(lambda: table.append(stream(pressing())))

# A consumer's loop in C: the signal is noted, and no Python code runs before the stream is read.
import _thread, operator
reader = pa.RecordBatchReader.from_stream(table.scan())
interrupted(lambda: list(map(operator.call, [_thread.interrupt_main, reader.read_all])))
try:
    reader.read_all()
except OSError as error:
    print(error)

heard = []
signal.signal(signal.SIGINT, lambda *_: heard.append(1))
table.append(stream(pressing()))
print(heard, table.scan().count(), len(table.snapshots()))
"""
    assert run_script(script, tmp_path) == "the scan was interrupted\n[1] 500000 3\n"
    folders.assert_exactly_needed(tmp_path / "t")


def test_ctrl_c_after_a_library_has_chained_its_handler_during_a_call(tmp_path):
    script = """
def doing(action):
    action()
    yield from rows[:1].to_batches()
def press():
    signal.raise_signal(signal.SIGINT)
table.append(stream(doing(lambda: __import__("polars"))))
interrupted(press)
print(interrupted(lambda: table.append(stream(doing(press)))).__notes__ != [])
interrupted(press)
print(len(table.snapshots()))
"""
    assert run_script(script, tmp_path) == "True\n2\n"


def test_forks_threads_and_exit(tmp_path):
    script = """
import warnings
warnings.simplefilter("ignore", DeprecationWarning)  # of forking with threads
table.append(rows)
orphaned = pa.table(floodmark.open("t", threads=4).scan())  # alone keeps a context and its threads
reader = pa.RecordBatchReader.from_stream(table.scan())
if not os.fork():
    signal.alarm(60)
    del orphaned
    try:
        reader.read_all()
    except OSError as error:
        print(error, flush=True)
    del reader
    table.append(table.scan())
    table.close()
    os._exit(0)
assert os.wait()[1] == 0
print(len(reader.read_all()), len(orphaned), table.scan().count())

from concurrent.futures import ThreadPoolExecutor
capsules = [table.scan().__arrow_c_stream__() for _ in range(4)]
with ThreadPoolExecutor(4) as pool:
    list(pool.map(lambda _: (capsules.pop() and None, table.append(rows[:1])), range(4)))
print(table.scan().count())

# Left for the interpreter's exit, one of them in a cycle.
half_read = pa.RecordBatchReader.from_stream(table.scan())
left = [table.scan().__arrow_c_stream__(), table.scan().__arrow_c_schema__(), next(half_read)]
left.append(left)
"""
    assert run_script(script, tmp_path).splitlines() == [
        "the stream was opened before this process forked; read the scan again",
        "200000 200000 400000",
        "400004",
    ]
