"""A mirror's metrics, as Prometheus reads them from a real broker."""

from harness import InteropTest, main, records, wait_for
from operations_test import scrape

LAG = 'mirror_lag{mirror="m",topic="orders",partition="0"}'


class MirrorMetricsTest(InteropTest):
    def start_pair(self, settings):
        self.port = self.free_port()
        source = self.broker("a").start()
        broker = self.broker("b", {"metrics.address": self.port, **settings}).start()
        return source, broker

    def await_state(self, state):
        def states():
            return {name: count for name, count in scrape(self.port).items()
                    if name.startswith("mirror_partitions{") and count}
        wanted = {f'mirror_partitions{{mirror="m",state="{state}"}}': 1}
        wait_for(f"one partition in {state}", lambda: states() == wanted)

    def test_states_and_errors_follow_a_mirror_through_its_life(self):
        source, broker = self.start_pair({"mirror.metadata.refresh.interval.ms": 200})
        source.produce("orders", records("first", 10))
        broker.mirror_from(source, "m")
        broker.await_mirrored("m", [10])
        self.await_state("MIRRORING")
        samples = scrape(self.port)
        self.assertEqual((samples[LAG], samples['mirror_topics{mirror="m"}']), (0, 1))
        fetches = f'mirror_fetches_total{{mirror="m",source_broker="1@{source.address}"}}'
        self.assertGreater(samples[fetches], 0)
        errors = 'mirror_sync_errors_total{mirror="m",kind="topic_metadata"}'
        self.assertEqual(samples[errors], 0)
        broker.produce("a_b", ["one"])
        source.produce("a.b", ["a name that collides with that one"])
        wait_for("a failed refresh", lambda: scrape(self.port)[errors] > 0)
        broker.mirrors("--pause", "--mirror", "m")
        self.await_state("PAUSED")

        broker.mirrors("--resume", "--mirror", "m")
        source.stop()
        self.await_state("FAILED")
        broker.mirrors("--stop", "--mirror", "m")
        self.await_state("STOPPED")
        self.assertEqual(scrape(self.port)['mirror_topics{mirror="m"}'], 0)

        broker.mirrors("--delete", "--mirror", "m")
        wait_for("its series to end",
                 lambda: not any('mirror="m"' in name for name in scrape(self.port)))

    def test_a_mirror_that_is_held_back_shows_its_lag(self):
        source, broker = self.start_pair({"mirror.replication.throttled.rate": 1000})
        source.produce("orders", records("x" * 1000, 3000))
        broker.mirror_from(source, "m")
        wait_for("a lag", lambda: scrape(self.port).get(LAG, 0) > 0)
        samples = scrape(self.port)
        self.assertEqual(samples['mirror_max_lag{mirror="m"}'], samples[LAG])
        self.assertLessEqual(samples[LAG], 3000)


if __name__ == "__main__":
    main()
