"""Producing and consuming, memory and start-up: mirror-broker and Apache Kafka, in turns."""
import collections
import contextlib
import json
import os
import time
from pathlib import Path

import clusters
from clusters import Kafka, Ours, Site, cpu_seconds, processes_of, resident_bytes, wait_for
from measuring import BIN, GIB, MIB, Row, measure

KINDS = (Ours, Kafka)
PARTITIONS = 6
ROUNDS = 3
STARTS = 3
RECORD_BYTES = 1024

# Otherwise Kafka keeps a deleted topic's files for a minute, and the disk would write them during
# the other broker's turn.
SETTINGS = {"log.segment.delete.delay.ms": 0}

SMALL_BATCH_BYTES = 16 << 10  # the default of Kafka's Java producer
LARGE_BATCH_BYTES = 1000000  # and that of librdkafka


class SmallKafka(Kafka):
    """With a quarter of the usual heap, which it takes only as it needs it."""
    NAME = "small-Kafka"
    DEFAULTS = {**Kafka.DEFAULTS, "log.cleaner.dedupe.buffer.size": 4 * MIB}
    JVM_OPTIONS = [*(word for word in Kafka.JVM_OPTIONS if not word.startswith(("-Xms", "-Xmx"))),
                   "-Xms32m", "-Xmx256m"]


def load(mode, cluster, topic, options):
    words = [f"{name}={value}" for name, value in options.items()]
    output = measure(BIN / "load-client", mode, cluster.address, topic, *words).output
    return json.loads(output.splitlines()[-1])  # after any warnings


def compare(what, unit, samples, **target):
    """Rows for two brokers' samples, by kind with ours first, and for their ratio."""
    for kind, values in samples.items():
        yield Row.median(f"{what}: {kind.NAME}", values, unit)
    yield Row.ratio(f"{what}: ratio", *samples.values(), **target)


def compiler_seconds(process):
    """What a JVM has spent on compiling, which it would have left behind after some hours."""
    total = 0
    for thread in Path(f"/proc/{process.pid}/task").iterdir():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            name, _, fields = (thread / "stat").read_text().rpartition(")")
            if "CompilerThre" in name:
                total += sum(map(int, fields.split()[11:13]))
    return total / os.sysconf("SC_CLK_TCK")


def serving_seconds(cluster):
    processes = processes_of(cluster)
    return cpu_seconds(*processes) - sum(map(compiler_seconds, processes))


def timed_load(mode, cluster, topic, options):
    """MiB a second, and the CPU seconds of all brokers for a GiB."""
    before = serving_seconds(cluster)
    result = load(mode, cluster, topic, options)
    spent = serving_seconds(cluster) - before
    return result["bytes"] / MIB / result["seconds"], spent / (result["bytes"] / GIB)


def one_round(site, cluster, topic, size_bytes, batch_bytes):
    """Fills a new topic, reads it back and deletes it. A fetch takes a batch of each partition."""
    records = {"records": size_bytes // RECORD_BYTES}
    producer = {**records, "enable.idempotence": "true", "batch.size": batch_bytes}
    consumer = {**records, "max.partition.fetch.bytes": batch_bytes}
    site.create_topic(cluster, topic, PARTITIONS)
    site.warm_free_memory(size_bytes * len(cluster.nodes) * 5 // 4)
    figures = {"produce": timed_load("produce", cluster, topic, producer),
               "consume": timed_load("consume", cluster, topic, consumer)}
    site.delete_topic(cluster, topic)
    wait_for(f"the files of {topic} to go",
             lambda: not any(any(node.data.glob(f"{topic}-*")) for node in cluster.nodes.values()))
    return figures


def take_turns(site, running, size_bytes, batch_bytes, warm_up_rounds):
    figures = collections.defaultdict(list)
    for number in range(-warm_up_rounds, ROUNDS):
        for kind, cluster in running.items():
            taken = one_round(site, cluster, f"b{batch_bytes}r{number}", size_bytes, batch_bytes)
            if number >= 0:
                figures[kind].append(taken)
    for mode in ("produce", "consume"):
        what = f"{mode}, {batch_bytes // 1000} kB batches"
        rates = {kind: [taken[mode][0] for taken in figures[kind]] for kind in running}
        costs = {kind: [taken[mode][1] for taken in figures[kind]] for kind in running}
        yield from compare(what, "MiB/s", rates, at_least=1)
        yield from compare(f"{what}, CPU a GiB", "s", costs, at_most=0.5)


def compare_peaks(running):
    peaks = {kind: [resident_bytes(*processes_of(cluster), peak=True) / MIB]
             for kind, cluster in running.items()}
    yield from compare("peak resident memory", "MiB", peaks, at_most=0.1)


def serve(replicas, small_round_bytes, large_round_bytes):
    """Small batches come first, since it takes many requests to warm a JVM."""
    with Site() as site:
        running = {kind: site.start(kind, replicas, SETTINGS) for kind in KINDS}
        yield from take_turns(site, running, small_round_bytes, SMALL_BATCH_BYTES, 2)
        yield from take_turns(site, running, large_round_bytes, LARGE_BATCH_BYTES, 1)
        yield from compare_peaks(running)


def serve_1():
    yield from serve(1, 128 * MIB, GIB)


def serve_3():
    yield from serve(3, 48 * MIB, 384 * MIB)


def small_heap():
    with Site() as site:
        running = {kind: site.start(kind, 1, SETTINGS) for kind in (Ours, SmallKafka)}
        for cluster in running.values():
            one_round(site, cluster, "load", GIB // 2, LARGE_BATCH_BYTES)
        yield from compare_peaks(running)


def first_write(kind):
    """Seconds from starting on an empty folder to an acknowledged record, and the MiB then held."""
    with Site() as site:
        started = time.monotonic()
        cluster = site.start(kind)
        load("produce", cluster, "first", {"records": 1, "linger.ms": 0, "retry.backoff.ms": 10})
        return time.monotonic() - started, resident_bytes(*processes_of(cluster)) / MIB


def start_up():
    clusters.jvm.class_path()  # which may have to compile
    seconds, memory = collections.defaultdict(list), collections.defaultdict(list)
    for kind in KINDS * STARTS:
        taken, held = first_write(kind)
        seconds[kind].append(taken)
        memory[kind].append(held)
    yield from compare("start to first write", "s", seconds, at_most=0.1)
    yield from compare("resident memory then", "MiB", memory, at_most=0.1)


BENCHMARKS = [serve_1, serve_3, small_heap, start_up]
