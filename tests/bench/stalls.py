"""How long a paced producer waits while its broker syncs, cleans, reads from the disk or deletes.

Each kind of work is a function that sets it up on a new broker, and returns a function that does
it. That one fails unless the work began and ended within the call."""
import contextlib
import json
import os
import random
import re
import signal
import socket
import struct
import subprocess
import time
from pathlib import Path

from clusters import Ours, Site, run, wait_for
from measuring import BIN, GIB, MIB, Failure, Row

ROUNDS = 3
QUIET_SECONDS = 1
RECORD_BYTES = 1024
TOPIC = "other"
SETTINGS = {"log.cleaner.backoff.ms": 10, "log.retention.check.interval.ms": 10}
RANKS = {"median": "p50_ms", "p99": "p99_ms", "max": "max_ms"}


def expect(condition, problem):
    if not condition:
        raise Failure(problem)


# ---- Administration, by hand: a JVM would take the processors from what is measured ----

def string(text):
    return struct.pack(">h", len(str(text))) + str(text).encode()


def array(items):
    return struct.pack(">i", len(items)) + b"".join(items)


def ask(broker, api, version, body):
    """Returns the first element of the response's array, and what follows it."""
    request = struct.pack(">hhi", api, version, 0) + string("bench") + body
    with socket.create_connection(("127.0.0.1", broker.port), 60) as connection:
        connection.sendall(struct.pack(">i", len(request)) + request)
        with connection.makefile("rb") as stream:
            return stream.read(struct.unpack(">i", stream.read(4))[0])[12:]


def create_topic(broker, topic, partitions=1, configs=None):
    pairs = [string(key) + string(value) for key, value in (configs or {}).items()]
    wanted = string(topic) + struct.pack(">ih", partitions, 1) + array([]) + array(pairs)
    answer = ask(broker, 19, 4, array([wanted]) + struct.pack(">i?", 60000, False))
    expect(answer.startswith(string(topic) + b"\0\0"), f"cannot create {topic}: {answer}")


def configure_topic(broker, key, value):
    change = b"\2" + string(TOPIC) + array([string(key) + b"\0" + string(value)])
    answer = ask(broker, 44, 0, array([change]) + b"\0")
    expect(answer.startswith(b"\0\0"), f"cannot set {key}: {answer}")


def delete_topic(broker):
    answer = ask(broker, 20, 3, array([string(TOPIC)]) + struct.pack(">i", 60000))
    expect(answer == string(TOPIC) + b"\0\0", f"cannot delete {TOPIC}: {answer}")


# ---- The other topic, and what shows that the broker worked on it ----

def load(broker, mode, size_bytes, *options):
    run(BIN / "load-client", mode, broker.address, TOPIC, f"records={size_bytes // RECORD_BYTES}",
        *options)


def write_paced(broker, size_bytes):
    load(broker, "steady", size_bytes, f"rate={50 * MIB // RECORD_BYTES}", "linger.ms=5")


def files(broker, suffix):
    return sorted(broker.data.glob(f"{TOPIC}-*/*{suffix}"))


def stored_bytes(broker):
    return sum(path.stat().st_size for path in files(broker, ".log"))


def settle(broker, evicts=False):
    """Writes the segments to the disk, so that they have blocks to free and pages to drop."""
    for path in files(broker, ".log"):
        with path.open("rb") as segment:
            os.fsync(segment.fileno())
            if evicts:
                os.posix_fadvise(segment.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def are_rolled_segments_synced(broker):
    actives = {path.parent: path for path in files(broker, ".log")}.values()
    return all(path.with_suffix(".synced").exists() for path in actives)


def bytes_read_from_disk(broker):
    counts = Path(f"/proc/{broker.process.pid}/io").read_text()
    return int(re.search(r"read_bytes: (\d+)", counts)[1])


def has_freed_all(broker):
    """Whether no removed file is open, and no thread of the pool is busy closing one."""
    process = Path(f"/proc/{broker.process.pid}")
    with contextlib.suppress(FileNotFoundError):
        targets = [os.readlink(path) for path in (process / "fd").iterdir()]
        states = [(task / "stat").read_text().rpartition(")")[2].split()[0]
                  for task in (process / "task").iterdir() if task.name != process.name]
        return not any(name.endswith(" (deleted)") for name in targets) and set(states) <= {"S"}
    return False


# ---- Kinds of work ----

def frequent_syncs(broker):
    create_topic(broker, TOPIC, 4, {"flush.messages": 1, "segment.bytes": 4 * MIB})

    def work():
        write_paced(broker, 100 * MIB)
        expect(len(files(broker, ".log")) > 20, "too few segments were rolled")
        wait_for("the syncs", lambda: are_rolled_segments_synced(broker))
    return work


def large_roll(broker):
    create_topic(broker, TOPIC)
    load(broker, "produce", GIB - 20 * MIB)

    def work():
        expect(len(files(broker, ".log")) == 1, "the segment rolled too soon")
        write_paced(broker, 50 * MIB)
        expect(len(files(broker, ".log")) == 2, "the segment did not roll")
        wait_for("the sync", lambda: are_rolled_segments_synced(broker))
    return work


def compaction(broker):
    settle(broker)
    size_before = stored_bytes(broker)

    def work():
        expect(" log_cleaned " not in broker.log(), "the cleaner ran too soon")
        configure_topic(broker, "cleanup.policy", "compact")
        wait_for("the cleaner", lambda: " log_cleaned " in broker.log())
        wait_for("the old segments to be freed", lambda: has_freed_all(broker))
        expect(stored_bytes(broker) < 0.9 * size_before, "the cleaner removed too little")
    return work


def large_records(broker):
    create_topic(broker, TOPIC, 1, {"segment.bytes": 256 * MIB})
    load(broker, "produce", GIB, "keys=400000")
    return compaction(broker)


def small_records(broker):
    """Keys in random order, so that every batch loses some records and is compressed anew."""
    create_topic(broker, TOPIC, 1, {"segment.bytes": 4 * MIB})
    bits = random.Random(1).getrandbits
    broker.kcat("-P", "-t", TOPIC, "-K:", "-z", "zstd", "-X", "batch.num.messages=1000",
                stdin="".join(f"{bits(21)}:{number}\n" for number in range(2_000_000)))
    return compaction(broker)


def cold_log(broker):
    create_topic(broker, TOPIC, 4)
    load(broker, "produce", GIB)
    settle(broker, evicts=True)

    def work():
        before = bytes_read_from_disk(broker)
        load(broker, "consume", GIB)
        expect(bytes_read_from_disk(broker) - before > 0.9 * GIB,
               f"the log was not read from a disk: is {broker.data} in memory? Set TMPDIR")
    return work


def removal_by(broker, begin):
    create_topic(broker, TOPIC)
    load(broker, "produce", GIB + 16 * MIB)
    settle(broker)
    first = files(broker, ".log")[0]

    def work():
        expect(first.stat().st_size > 0.99 * GIB, "the first segment is not full")
        begin()
        wait_for("the removal", lambda: not any(
            first.name in names for folder, _, names in os.walk(broker.data)
            if Path(folder).name.startswith((TOPIC, ".deleted"))))
        wait_for("the segment to be freed", lambda: has_freed_all(broker))
    return work


def retention(broker):
    return removal_by(broker, lambda: configure_topic(broker, "retention.bytes", MIB))


def deletion(broker):
    return removal_by(broker, lambda: delete_topic(broker))


# ---- Measuring ----

def latency_during(site, broker, work):
    """Of the records that are sent from just before `work` is called until it returns."""
    producer = site.spawn([BIN / "load-client", "steady", broker.address, "paced", "rate=2000",
                           "records=200000", "skip=200", "until=signal"],
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    line = producer.stderr.readline()
    expect(line == "ready\n", f"the paced producer did not start: {line}")
    started = time.monotonic()
    work()
    seconds = time.monotonic() - started
    expect(producer.poll() is None, "the paced producer ended before the work did")
    producer.send_signal(signal.SIGINT)
    output, errors = producer.communicate()
    expect(producer.returncode == 0, f"the paced producer failed: {errors}")
    return {**json.loads(output), "seconds": seconds}


def one_round(prepare):
    with Site() as site:
        broker = site.start(Ours, settings=SETTINGS).nodes[1]
        create_topic(broker, "paced")
        quiet = latency_during(site, broker, lambda: time.sleep(QUIET_SECONDS))
        return quiet, latency_during(site, broker, prepare(broker))


def rows_for(title, prepare):
    quiet, busy = zip(*(one_round(prepare) for _ in range(ROUNDS)))
    yield Row.median(f"{title}: time taken", (each["seconds"] for each in busy), "s")
    for rank, field in RANKS.items():
        delays, usual = ([each[field] for each in runs] for runs in (busy, quiet))
        yield Row.median(f"  Produce latency meanwhile, {rank}", delays, "ms")
        yield Row.ratio("    Over that of the quiet broker", delays, usual)


def syncing():
    yield from rows_for("50 MiB/s, each write synced, 4 MiB segments", frequent_syncs)
    yield from rows_for("50 MiB/s, as 1 GiB is rolled and synced", large_roll)


def cleaning():
    yield from rows_for("Compacting 1 GiB of 1 KiB records", large_records)
    yield from rows_for("Compacting 2 million small records in zstd", small_records)


def cold_reads():
    yield from rows_for("Consuming 1 GiB from the disk", cold_log)


def removing():
    yield from rows_for("Retention of a 1 GiB segment", retention)
    yield from rows_for("Deletion of a 1 GiB topic", deletion)


BENCHMARKS = [syncing, cleaning, cold_reads, removing]
