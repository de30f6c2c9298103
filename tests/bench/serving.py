"""Producing and consuming, memory and start-up: mirror-broker and Apache Kafka, in turns."""
import collections
import json
import time

import clusters
from clusters import Kafka, Ours, Site, cpu_seconds, processes_of, resident_bytes, wait_for
from measuring import BIN, GIB, MIB, Row, measure

KINDS = (Ours, Kafka)
PARTITIONS = 6
ROUNDS = 5
WARM_UP_ROUNDS = 2
STARTS = 3
RECORD_BYTES = 1024

# Otherwise Kafka keeps a deleted topic's files for a minute, and the disk would write them during
# the other broker's turn.
SETTINGS = {"log.segment.delete.delay.ms": 0}

# A producer's properties. Batches of 16 KiB are the default of Kafka's Java client.
LARGE_BATCHES = {"enable.idempotence": "true", "batch.size": 1000000}
SMALL_BATCHES = {"enable.idempotence": "true", "batch.size": 16384}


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


def timed_load(mode, cluster, topic, options):
    """MiB a second, and the CPU seconds of all brokers for a GiB."""
    processes = processes_of(cluster)
    before = cpu_seconds(*processes)
    result = load(mode, cluster, topic, options)
    spent = cpu_seconds(*processes) - before
    return result["bytes"] / MIB / result["seconds"], spent / (result["bytes"] / GIB)


def one_round(site, cluster, topic, size_bytes, producer):
    """Fills a new topic, reads it back and deletes it."""
    records = {"records": size_bytes // RECORD_BYTES}
    site.create_topic(cluster, topic, PARTITIONS)
    site.warm_free_memory(size_bytes * len(cluster.nodes) * 5 // 4)
    figures = {"produce": timed_load("produce", cluster, topic, {**records, **producer}),
               "consume": timed_load("consume", cluster, topic, records)}
    site.delete_topic(cluster, topic)
    wait_for(f"the files of {topic} to go",
             lambda: not any(any(node.data.glob(f"{topic}-*")) for node in cluster.nodes.values()))
    return figures


def take_turns(kinds, replicas, size_bytes, producer, rounds):
    """Each kind's figures for the rounds after the warm-up, and its peak memory over all."""
    figures = collections.defaultdict(list)
    with Site() as site:
        running = {kind: site.start(kind, replicas, SETTINGS) for kind in kinds}
        for number in range(WARM_UP_ROUNDS + rounds):
            for kind, cluster in running.items():
                taken = one_round(site, cluster, f"load{number}", size_bytes, producer)
                figures[kind].append(taken)
        peaks = {kind: [resident_bytes(*processes_of(cluster), peak=True) / MIB]
                 for kind, cluster in running.items()}
    return {kind: figures[kind][WARM_UP_ROUNDS:] for kind in kinds}, peaks


def serve(replicas, size_bytes, producer):
    figures, peaks = take_turns(KINDS, replicas, size_bytes, producer, ROUNDS)
    for mode in ("produce", "consume"):
        rates = {kind: [taken[mode][0] for taken in figures[kind]] for kind in KINDS}
        costs = {kind: [taken[mode][1] for taken in figures[kind]] for kind in KINDS}
        yield from compare(f"{mode}, throughput", "MiB/s", rates, at_least=1)
        yield from compare(f"{mode}, CPU a GiB", "s", costs, at_most=0.5)
    yield from compare("peak resident memory", "MiB", peaks, at_most=0.1)


def serve_1():
    yield from serve(1, GIB, LARGE_BATCHES)


def serve_3():
    yield from serve(3, GIB // 2, LARGE_BATCHES)


def serve_1_small():
    yield from serve(1, GIB // 4, SMALL_BATCHES)


def serve_3_small():
    yield from serve(3, GIB // 16, SMALL_BATCHES)


def small_heap():
    _, peaks = take_turns((Ours, SmallKafka), 1, GIB // 2, LARGE_BATCHES, rounds=0)
    yield from compare("peak resident memory", "MiB", peaks, at_most=0.1)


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


BENCHMARKS = [serve_1, serve_3, serve_1_small, serve_3_small, small_heap, start_up]
