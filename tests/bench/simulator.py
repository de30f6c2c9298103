"""The simulator's benchmarks. Times are those of the CPU, user and system, start-up included."""
import dataclasses
import json
import re
import statistics
import tempfile
from pathlib import Path

from measuring import BIN, MIB, ROOT, Cost, Failure, Row, measure

STEADY, FLEET, OUTAGE, DAY = (ROOT / "scenarios" / "bench" / f"{name}.lua"
                              for name in ("steady", "fleet", "outage", "day"))
OUTAGE_PARTITIONS = 5000
OUTAGE_RECORD_BYTES = 500


@dataclasses.dataclass
class Run(Cost):
    result: dict


def run(scenario, counts_instructions=False, **settings):
    overrides = [word for name, value in settings.items() for word in ("--set", f"{name}={value}")]
    with tempfile.TemporaryDirectory(prefix="mirrorsim-bench-") as folder:
        callgrind = ["valgrind", "--tool=callgrind", f"--callgrind-out-file={folder}/profile"]
        cost = measure(*(callgrind if counts_instructions else []), BIN / "mirrorsim", "run",
                       scenario, "--seed", 1, "--no-report", "--out", folder, *overrides)
        result = json.loads(Path(folder, "result.json").read_text(encoding="utf-8"))
    return Run(**vars(cost), result=result)


def memory_samples(scenario, interval_ms, from_line, **settings):
    """Who holds the heap, in bytes: see memory_probe.c."""
    overrides = [word for setting in settings.items() for word in setting]
    cost = measure(BIN / "memory-probe", scenario, interval_ms, from_line, *overrides)
    samples = [json.loads(line) for line in cost.output.splitlines()]
    if len(samples) < 2:
        raise Failure(f"{scenario.name} ended before its memory was sampled twice")
    return samples


def cpu_ratio(**settings):
    """Over the plain steady.lua, in turns with it, so that both meet the same machine."""
    return statistics.median(run(STEADY, **settings).cpu_seconds / run(STEADY).cpu_seconds
                             for _ in range(3))


def instructions():
    counted = run(STEADY, counts_instructions=True)
    total = int(re.search(r"Collected : (\d+)", counted.output)[1])
    yield Row("Instructions a delivered message, steady.lua", total / counted.result["messages"],
              at_most=6000)


def steady():
    runs = [run(STEADY) for _ in range(5)]
    speed = statistics.median(one.result["sim_seconds"] / one.cpu_seconds for one in runs)
    yield Row("Simulated over CPU time, steady.lua", speed, "x", at_least=50)


def sweep():
    seeds = 200
    with tempfile.TemporaryDirectory(prefix="mirrorsim-bench-") as folder:
        cost = measure(BIN / "mirrorsim", "chaos", "--seeds", f"1..{seeds}", "--jobs", 1,
                       "--out", folder)
    yield Row("Seeds of the random scenario a core-hour", seeds * 3600 / cost.cpu_seconds,
              at_least=10000)


def length():
    yield Row("CPU for ten times the length", cpu_ratio(seconds=600), "x", at_most=12)


def brokers():
    # With ten times the partitions, so that every broker has its share of the traffic.
    yield Row("CPU for ten times the brokers", cpu_ratio(brokers=30, partitions=80), "x",
              at_most=12)
    yield Row("The same, with ten times the clients and traffic too",
              cpu_ratio(brokers=30, partitions=80, load=10), "x", at_most=12)


def partitions():
    yield Row("CPU for ten times the partitions", cpu_ratio(partitions=80), "x", at_most=2)


def failover():
    peak_bytes = run(ROOT / "scenarios" / "failover.lua").peak_bytes
    yield Row("Peak resident memory, failover.lua", peak_bytes / MIB, "MiB", at_most=100)


def day():
    hourly = memory_samples(DAY, 3600 * 1000, "Started", periods=24, quiet="59m")
    # Retention takes the first hours to level out. One sample can fall on a broker that is down.
    early, late = hourly[2:5], hourly[-3:]

    def growth(*owners):
        level_of = [max(sum(sample[owner] for owner in owners) for sample in samples)
                    for samples in (early, late)]
        return level_of[1] / level_of[0]

    yield Row("Heap beyond the disks, end of a day over its fourth hour",
              growth("brokers", "checkers", "rest"), "x", at_most=1.2)
    yield Row("The same, without the checkers' history", growth("brokers", "rest"), "x",
              at_most=1.2)
    yield Row("The checkers' history, for each record of that day",
              late[-1]["checkers"] / late[-1]["records"], "bytes")


def fleet():
    big = run(FLEET, clusters=10, brokers=20, seconds=300)
    yield Row("Simulated over CPU time, 200 brokers under chaos",
              big.result["sim_seconds"] / big.cpu_seconds, "x", at_least=1)
    yield Row("Its peak resident memory", big.peak_bytes / MIB, "MiB", at_most=2048)


def outage():
    long = run(OUTAGE, partitions=OUTAGE_PARTITIONS, outage="6h")
    yield Row("CPU for 5,000 partitions through a six-hour outage", long.cpu_seconds, "s",
              at_most=120)


def catch_up_bound(partitions, backlog_bytes, response_bytes):
    """What the brokers of outage.lua may add to their heaps: see docs/performance.md."""
    fetchers = 3 * 3 + 3 * 2  # the mirror's, and the destination's followers'
    replicas = 3
    recent_batches_bytes = 128 * 32
    index_share = 2 * 24 / 4096  # two entries for each 4 KiB, in vectors that double
    return (2 * fetchers * response_bytes
            + replicas * (partitions * recent_batches_bytes + backlog_bytes * index_share))


def catch_up():
    def rows(partitions, backlog_mib, response_mib, interval_ms):
        seconds = 120
        samples = memory_samples(OUTAGE, interval_ms, "Healed", partitions=partitions,
                                 outage=f"{seconds}s", response_bytes=response_mib * MIB,
                                 rate=backlog_mib * MIB // OUTAGE_RECORD_BYTES // seconds)
        peak = max(sample["brokers"] for sample in samples)
        bound = catch_up_bound(partitions, backlog_mib * MIB, response_mib * MIB)
        yield Row(f"Heap of six brokers as {partitions:,} partitions catch up on {backlog_mib} MiB",
                  peak / MIB, "MiB")
        yield Row(f"What the catch-up added to it, with responses of {response_mib} MiB",
                  (peak - samples[0]["brokers"]) / MIB, "MiB", at_most=round(bound / MIB))

    yield from rows(OUTAGE_PARTITIONS, backlog_mib=200, response_mib=10, interval_ms=250)
    # Only here is the bound far below the backlog, so that a broker that hoards it would show.
    yield from rows(50, backlog_mib=200, response_mib=1, interval_ms=100)


BENCHMARKS = [instructions, steady, sweep, length, brokers, partitions, failover, day, fleet,
              outage, catch_up]
