"""Two readers of a Perfetto trace, which each give its slices by start time.

One is Perfetto's own trace processor, as the WebAssembly build of its UI. tests/prepare puts that
into the build folder, or LIBPROBE_PERFETTO_UI names a folder with one.
The other is Google's protobuf library with our schema, which cannot tell a wrong field number.
"""

import base64
import contextlib
import functools
import http.server
import os
import runpy
import shutil
import subprocess
import threading
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

import pytest
from browser import chromium
from harness import BUILD, REPO, TIMEOUT_SECONDS


@dataclass
class Slice:
    stack: tuple  # the names from the outermost slice down to this one
    start: int
    duration: int
    pid: int
    tid: int
    process: str
    thread: str
    values: dict = field(default_factory=dict)


def compile_schema(schema, folder):
    pytest.importorskip("google.protobuf")
    if not shutil.which("protoc"):
        pytest.skip("needs protoc")
    subprocess.run(["protoc", "-I", schema.parent, "--python_out", folder, schema], check=True)
    return runpy.run_path(folder / f"{schema.stem}_pb2.py")


def read_with_protobuf(trace, messages):
    processes, threads, names, value_names, slices = {}, {}, {}, {}, []
    open_by_track, pid_by_track = defaultdict(list), {}
    for packet in messages["Trace"].FromString(trace.read_bytes()).packet:
        track, event = packet.track_descriptor, packet.track_event
        names.update((name.iid, name.name) for name in packet.interned_data.event_names)
        value_names.update(
            (name.iid, name.name) for name in packet.interned_data.debug_annotation_names
        )
        if track.HasField("process"):
            processes[track.process.pid] = track.process.process_name
            pid_by_track[track.uuid] = track.process.pid
        elif track.HasField("thread"):
            threads[track.uuid] = track.thread
        elif track.parent_uuid in pid_by_track:
            pid_by_track[track.uuid] = pid_by_track[track.parent_uuid]
        elif packet.HasField("trace_packet_defaults"):
            thread = threads[packet.trace_packet_defaults.track_event_defaults.track_uuid]
            assert not any(open_by_track.values())
        open_slices, now = open_by_track[event.track_uuid], packet.timestamp
        if event.type == event.TYPE_SLICE_BEGIN:
            name = event.name or names[event.name_iid]
            stack = (*(open_slices[-1].stack if open_slices else ()), name)
            if pid := pid_by_track.get(event.track_uuid):  # a transaction, which has no thread
                where = pid, None, processes[pid], None
            else:
                where = thread.pid, thread.tid, processes[thread.pid], thread.thread_name
            values = {
                value.name or value_names[value.name_iid]: getattr(value, value.WhichOneof("value"))
                for value in event.debug_annotations
            }
            open_slices.append(Slice(stack, now, None, *where, values))
            slices.append(open_slices[-1])
        elif event.type == event.TYPE_SLICE_END:
            ended = open_slices.pop()
            ended.duration = now - ended.start
    assert not any(open_by_track.values())
    return sorted(slices, key=lambda each: (each.start, len(each.stack)))


APPEND_TRACE, FINISH_TRACE, QUERY = 1, 2, 3
LAST_ANSWER = "end of the answers"
QUERIES = [
    ["name", "stats where severity != 'info' and value > 0"],
    [
        "slice.id", "slice.parent_id", "slice.name", "ts", "dur", "pid", "tid",
        "process.name", "thread.name",
        "slice join thread_track on track_id = thread_track.id join thread using (utid)"
        " join process using (upid) order by ts, depth",
    ],
    ["slice.id", "key", "value_type", "display_value", "slice join args using (arg_set_id)"],
    ["out.name", "next.name", "out.track_id != next.track_id", "next.ts - out.ts",
     "flow join slice out on out.id = slice_out join slice next on next.id = slice_in"],
    [f"'{LAST_ANSWER}'", "trace_bounds"],
]  # fmt: skip

EXCHANGE = """
const [requests, lastAnswer, done] = arguments;
const worker = new Worker("engine_bundle.js");
const channel = new MessageChannel();
let answers = "";
channel.port1.onmessage = ({ data }) => {
  for (const byte of data) answers += String.fromCharCode(byte);
  if (answers.includes(lastAnswer + "\\0")) done(btoa(answers));
};
worker.onerror = () => done(null);
worker.postMessage(channel.port2, [channel.port2]);
channel.port1.postMessage(Uint8Array.from(atob(requests), (c) => c.charCodeAt(0)));
"""


def ask_trace_processor(driver, messages, trace):
    """Returns the rows of each of QUERIES, as text."""
    stream = messages["Stream"]()
    stream.rpc.add(request=APPEND_TRACE, trace_data=trace.read_bytes())
    stream.rpc.add(request=FINISH_TRACE)
    for number, (*columns, source) in enumerate(QUERIES):
        cells = (f"ifnull({column}, '') || '' as c{number}_{i}" for i, column in enumerate(columns))
        stream.rpc.add(request=QUERY).query.sql = f"select {', '.join(cells)} from {source}"
    for sequence, rpc in enumerate(stream.rpc):
        rpc.sequence = sequence
    requests = base64.b64encode(stream.SerializeToString()).decode()
    answers = driver.execute_async_script(EXCHANGE, requests, LAST_ANSWER)
    assert answers, driver.get_log("browser")
    tables = []
    for rpc in messages["Stream"].FromString(base64.b64decode(answers)).rpc:
        assert not rpc.result.error, rpc.result.error
        if rpc.result.column_names:
            tables.append([])
        for batch in rpc.result.batch:
            cells = iter(batch.string_cells.split("\0")[:-1])
            tables[-1] += zip(*[cells] * (len(QUERIES[len(tables) - 1]) - 1))
    return tables


def read_with_trace_processor(trace, messages, driver):
    problems, rows, values, *_ = ask_trace_processor(driver, messages, trace)
    assert problems == []
    slices = {}
    for number, parent, name, *numbers, process, thread in rows:
        stack = (*(slices[parent].stack if parent else ()), name)
        slices[number] = Slice(stack, *map(int, numbers), process, thread)
    for number, key, kind, text in values:
        if key.startswith("debug."):
            slices[number].values[key.removeprefix("debug.")] = int(text) if kind == "int" else text
    return list(slices.values())


def read_flows(trace, messages, driver):
    """Each arrow: the names at its two ends, whether it changes track, and its time."""
    problems, _, _, arrows, _ = ask_trace_processor(driver, messages, trace)
    assert problems == []
    return [(start, end, crosses == "1", int(ns)) for start, end, crosses, ns in arrows]


@contextlib.contextmanager
def reader(kind, folder):
    if kind == "protobuf":
        messages = compile_schema(REPO / "runtime/reports/formats/perfetto/perfetto.proto", folder)
        yield functools.partial(read_with_protobuf, messages=messages)
    else:
        with trace_processor(read_with_trace_processor, folder) as read:
            yield read


@contextlib.contextmanager
def trace_processor(read, folder):
    ui = Path(os.environ.get("LIBPROBE_PERFETTO_UI", BUILD / "perfetto-ui"))
    if not ui.exists():
        pytest.skip("needs Perfetto's trace processor, which tests/prepare gets with micromamba")
    messages = compile_schema(Path(__file__).with_name("trace_processor.proto"), folder)
    for name in ("engine_bundle.js", "trace_processor.wasm"):
        (folder / name).symlink_to((ui / name).resolve(strict=True))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        with chromium(folder / "chromium") as driver:
            driver.set_script_timeout(TIMEOUT_SECONDS)
            driver.get(f"http://127.0.0.1:{server.server_port}/")
            yield functools.partial(read, messages=messages, driver=driver)
        server.shutdown()
