"""A mirror beside MirrorMaker 2, both copying from one Apache Kafka broker.

They take turns at the same records, each while the other is frozen. Rates and costs are by the
records' own size, before compression."""
import json
import subprocess

from clusters import Kafka, Site, harness
from copiers import (PARTITIONS, PROMPT_DELETION, TOPIC, EndOffsets, Mirror, MirrorMaker,
                     await_empty, copy_plainly, set_retention)
from measuring import BIN, GIB, MIB, Failure, Row, measure

RECORD_BYTES = 1024
BACKLOG_RECORDS = 512 << 10
WARM_BYTES = BACKLOG_RECORDS * RECORD_BYTES * 5 // 4
WARM_UP_ROUNDS = 2
ROUNDS = 5
PLAIN = "plain copy"

STEADY_RATE = 1000  # each record is a request, and five times this saturates two cores
STEADY_SECONDS = 4


def load(mode, cluster, records, *options):
    return [BIN / "load-client", mode, cluster.address, TOPIC, f"records={records}", *options]


class Contest:
    """A source, and both copiers of its topic, which are frozen between their turns."""

    def __init__(self, site, codec, linger_ms):
        self.site = site
        self.codec = codec
        self.source = site.start(Kafka, settings=PROMPT_DELETION)
        site.create_topic(self.source, TOPIC, PARTITIONS)
        self.end_offsets = EndOffsets(site, self.source)
        self.mirror_maker = MirrorMaker(site, self.source, codec, linger_ms)
        self.mirror = Mirror(site, self.source)
        self.copiers = [self.mirror, self.mirror_maker]

    def fill(self, records):
        measure(*load("produce", self.source, records, f"compression.codec={self.codec}",
                      "enable.idempotence=true"))

    def turns(self, number):
        """Each goes first in every other round."""
        return self.copiers[::-1] if number % 2 else self.copiers

    def catch_up_round(self, number):
        """Returns each one's CatchUp by name, once the copies are checked and deleted."""
        self.fill(BACKLOG_RECORDS)
        ends = self.end_offsets()
        results = {}
        for copier in self.turns(number):
            self.site.warm_free_memory(WARM_BYTES)
            results[copier.NAME] = copier.catch_up(ends)
            copier.freeze()
        self.site.warm_free_memory(WARM_BYTES)
        results[PLAIN] = copy_plainly(self.site, self.source)
        self.mirror.check_copy()
        read = measure(*load("consume", self.mirror_maker.destination, BACKLOG_RECORDS))
        if json.loads(read.output)["bytes"] != BACKLOG_RECORDS * RECORD_BYTES:
            raise Failure(f"MirrorMaker's copy is incomplete: {read.output}")
        self.empty(ends)
        return results

    def empty(self, ends):
        """By retention, since DeleteRecords leaves Kafka's last segment. The mirror follows."""
        kafkas = self.source, self.mirror_maker.destination
        for cluster in kafkas:
            set_retention(self.site, cluster, 0)
        self.mirror.catch_up(ends)
        for cluster in *kafkas, self.mirror.destination:
            await_empty(cluster)
        self.mirror.freeze()
        for cluster in kafkas:
            set_retention(self.site, cluster, -1)

    def lag_at(self, cluster):
        """Percentiles of the time from a record's sending to its arrival at a consumer."""
        records = STEADY_RATE * STEADY_SECONDS
        reader = self.site.spawn(load("lag", cluster, records, "from=end", f"skip={STEADY_RATE}"),
                                 stdout=subprocess.PIPE, stderr=subprocess.PIPE)
        greeting = reader.stderr.readline()
        if greeting == "ready\n":
            measure(*load("steady", self.source, records, f"rate={STEADY_RATE}", "linger.ms=0"))
        output, errors = reader.communicate(timeout=2 * harness.PATIENCE_SECONDS)
        if reader.returncode != 0:
            raise Failure(greeting + errors)
        return json.loads(output)

    def lag_round(self, number):
        results = {}
        for copier in self.turns(number):
            copier.catch_up(self.end_offsets())
            results[copier.NAME] = self.lag_at(copier.destination)
            copier.freeze()
        return results


def by_name(play_round):
    """Plays the rounds, and gathers each one's results but for the warm-up's."""
    rounds = [play_round(number) for number in range(WARM_UP_ROUNDS + ROUNDS)][WARM_UP_ROUNDS:]
    return {name: [results[name] for results in rounds] for name in rounds[0]}


def catch_up_rows(codec):
    with Site() as site:
        results = by_name(Contest(site, codec, linger_ms=20).catch_up_round)
    size = BACKLOG_RECORDS * RECORD_BYTES
    rates = {name: [size / MIB / one.seconds for one in runs] for name, runs in results.items()}
    costs = {name: [one.cpu_seconds * GIB / size for one in runs] for name, runs in results.items()}
    for name in results:
        yield Row.median(f"Catch-up, {name}", rates[name], "MiB/s")
        yield Row.median(f"CPU a GiB, {name}", costs[name], "s")
    ours, theirs = Mirror.NAME, MirrorMaker.NAME
    yield Row.ratio("Catch-up over MirrorMaker's", rates[ours], rates[theirs], at_least=3)
    yield Row.ratio("CPU a GiB over MirrorMaker's", costs[ours], costs[theirs], at_most=0.1)
    yield Row.ratio("Catch-up over the plain copy's", rates[ours], rates[PLAIN], at_least=0.5)


def mirror_raw():
    yield from catch_up_rows("none")


def mirror_zstd():
    yield from catch_up_rows("zstd")


def mirror_lag():
    with Site() as site:
        results = by_name(Contest(site, "none", linger_ms=0).lag_round)
    for label, field in ("Median", "p50_ms"), ("99th percentile", "p99_ms"):
        lags = {name: [one[field] for one in runs] for name, runs in results.items()}
        for name in lags:
            yield Row.median(f"{label} lag, {name}", lags[name], "ms")
        yield Row.ratio(f"{label} lag over MirrorMaker's", lags[Mirror.NAME],
                        lags[MirrorMaker.NAME], at_most=1)


BENCHMARKS = [mirror_raw, mirror_zstd, mirror_lag]
