"""kafka-cluster-mirrors pauses, resumes, recovers, alters and deletes, and tells the outcome."""

import json

from harness import main, records, wait_for
from mirror_tool import ToolTest


def states(broker):
    return {row["topic"]: row["state"] for row in broker.describe()}


class MirrorActionsTest(ToolTest):
    def expect(self, broker, action, outcomes, *arguments):
        self.assertEqual(broker.mirrors(action, "--mirror", "m", *arguments).stdout.splitlines(),
                         [f"Mirror m: {outcome}." for outcome in outcomes])

    def test_pause_and_resume_of_some_topics_and_of_all(self):
        source, broker = self.mirrored_pair("logs", "orders")
        paused = "is paused, and stays read-only"
        self.expect(broker, "--pause", [f"topic orders {paused}"], "--topics", "ord.*")
        self.assertEqual(states(broker), {"logs": "MIRRORING", "orders": "PAUSED"})
        for topic in ("orders", "logs"):
            source.produce(topic, ["second"])
        wait_for("the running topic", lambda: broker.consume("logs") == ["first", "second"])
        self.assertEqual(broker.consume("orders"), ["first"])
        self.assertIn("Policy violation", broker.produce("orders", ["no"], status=1).stderr)
        self.expect_error(broker, ["is paused", "Resume"], "--start", "--mirror", "m",
                          "--topics", "orders")

        self.expect(broker, "--pause", [f"topic logs {paused}", f"topic orders {paused}"])
        self.expect(broker, "--resume", ["topic logs is resumed"], "--topics", "logs")
        self.assertEqual(states(broker)["orders"], "PAUSED")
        self.expect(broker, "--resume", ["topic logs is resumed", "topic orders is resumed"])
        broker.await_mirrored("m", [2, 2])

    def test_a_resume_or_recovery_that_fails_again_says_so(self):
        source, broker = self.mirrored_pair("orders")
        self.expect(broker, "--recover", ["there was no failed partition to recover"])
        broker.mirrors("--pause", "--mirror", "m")
        source.kill()
        impostor = self.broker("impostor", port=source.port).start()
        for action in ("--resume", "--recover"):
            self.expect_error(broker, ["topic orders", "partition 0 is now FAILED", "--failed"],
                              action, "--mirror", "m")
        wait_for("a failure that is not retried", lambda: "--recover tries again"
                 in broker.mirrors("--describe", "--failed").stderr)

        impostor.kill()
        source.start().produce("orders", ["second"])
        self.expect(broker, "--recover", ["topic orders is recovered"], "--topics", "orders")
        broker.await_mirrored("m", [2])

    def test_describe_names_the_offsets_that_retention_took_during_a_pause(self):
        source, broker = self.mirrored_pair("orders", source_settings={
            "log.segment.bytes": 1 << 20, "log.retention.bytes": 1 << 20,
            "log.retention.check.interval.ms": 100})
        broker.mirrors("--pause", "--mirror", "m")
        source.produce("orders", records("missed", 40000))
        wait_for("retention", lambda: len(source.consume("orders")) < 30000)
        broker.mirrors("--resume", "--mirror", "m")
        broker.await_mirrored("m", [40001])
        (row,) = broker.describe()
        self.assertEqual(row["missedFrom"], 1)
        self.assertIn(f"orders-0 missed offsets 1 to {row['missedTo']},",
                      broker.mirrors("--describe").stderr)

    def test_a_stop_names_what_is_not_writable_and_why(self):
        source = self.broker("a").start()
        cluster = self.start_cluster(settings={"default.replication.factor": 1})
        topics = [f"topic-{number}" for number in range(3)]
        for topic in topics:
            source.produce(topic, ["first"])
        cluster.nodes[1].mirror_from(source, "m")
        cluster.await_mirrored("m", [1] * 3)
        victim = next(node for node in self.brokers[1:] if node.stored_batches(topics[0]))
        lost = {topic for topic in topics if victim.stored_batches(topic)}
        victim.kill()

        def unfinished_stop():
            result = cluster.mirrors("--stop", "--mirror", "m", "--timeout-ms", 2000, status=1)
            return (result.stderr.count("Partition 0 has no leader") == len(lost)
                    and result.stdout.count("writable") == 3 - len(lost) and result)
        result = wait_for("the stop to explain itself", unfinished_stop)
        self.assertIn("--timeout-ms", result.stderr)
        for topic in topics:
            self.assertIn(f"topic {topic}", result.stderr if topic in lost else result.stdout)
        victim.start()
        self.expect(cluster, "--stop", [f"topic {topic} is stopped, and writable"
                                        for topic in topics])
        cluster.produce(topics[0], ["second"])

    def test_a_pattern_that_matches_nothing_is_named(self):
        source, broker = self.mirrored_pair("logs-1", "orders")
        for action in ("--stop", "--pause", "--resume", "--recover"):
            self.expect_error(broker, ["'order' matches no topic", "nearest topic is orders"],
                              action, "--mirror", "m", "--topics", "order")
            self.expect_error(broker, ["'(' is not a regular expression", "'orders,logs-.*'"],
                              action, "--mirror", "m", "--topics", "(")
        self.expect(broker, "--recover", ["there was no failed partition to recover"],
                    "--topics", "orders")
        partly = broker.mirrors("--stop", "--mirror", "m", "--topics", "orders,logs-*", status=1)
        self.assertIn("orders is stopped", partly.stdout)
        self.assertIn("did you mean 'logs-.*'", partly.stderr)
        self.assertEqual(states(broker), {"logs-1": "MIRRORING", "orders": "STOPPED"})

        started = broker.mirrors("--start", "--mirror", "m", "--topics", "later")
        self.assertRegex(started.stderr, r"(?s)'later' matches no topic.*appears later")

    def test_alter_moves_a_mirror_to_its_sources_new_address(self):
        def configs():
            return {row["key"]: row["value"] for row in broker.describe("--configs")}

        source, broker = self.mirrored_pair("orders")
        source.kill()
        moved = self.broker("moved", {"log.dirs": source.data}).start()
        moved.produce("orders", ["second"])
        file = self.write(f"bootstrap.servers={moved.address}\nmirror.groups.include=a\\u001b.*\n"
                          "ssl.key.password=hush\n")
        self.expect(broker, "--alter", ["bootstrap.servers is set", "groups.include is set",
                                        "ssl.key.password is set"], "--mirror-config", file)
        broker.await_mirrored("m", [2])
        self.assertEqual(configs()["groups.include"], "a\x1b.*")
        self.assertIsNone(configs()["ssl.key.password"])
        self.assertRegex(broker.mirrors("--describe", "--configs").stdout,
                         r"(?s)groups.include +a\?\.\*\n.*ssl.key.password +\[hidden\]\n")

        self.expect(broker, "--alter", ["groups.include is back at its default"],
                    "--delete-config", "groups.include")
        before = configs()
        self.assertNotIn("groups.include", before)
        alter = ("--alter", "--mirror", "m")
        self.expect_error(broker, ["--delete-config"], *alter)
        self.expect_error(broker, ["mean groups.exclude"], *alter,
                          "--delete-config", "group.exclude")
        self.expect_error(broker, ["both"], *alter, "--mirror-config", file,
                          "--delete-config", "groups.include")
        for text, content in (("keeps its source.cluster.id", "source.cluster.id=other"),
                              ("not a regular expression", "topics.include=(")):
            self.expect_error(broker, [text], *alter, "--mirror-config", self.write(content))
        self.assertEqual(configs(), before)

    def test_delete_waits_for_a_stop_and_keeps_the_topics(self):
        source, broker = self.mirrored_pair("orders")
        self.expect_error(broker, ["orders has not stopped", "Run --stop --mirror m first"],
                          "--delete", "--mirror", "m")
        broker.mirrors("--stop", "--mirror", "m")
        self.expect(broker, "--pause", ["there was no running topic to pause"])
        self.assertEqual(broker.mirrors("--delete", "--mirror", "m").stdout,
                         "Deleted mirror m. Its topics stay.\n")
        self.assertEqual(len(broker.mirrors("--list").stdout.splitlines()), 1)
        broker.produce("orders", ["second"])
        self.assertEqual(broker.consume("orders"), ["first", "second"])
        broker.mirrors("--create", "--mirror", "m", "--mirror-config", source.source_config)
        self.assertIn("--start", broker.mirrors("--describe").stderr)

    def test_users_text_stays_text(self):
        source, broker = self.broker("a").start(), self.broker("b").start()
        text = 'é"\\\x1b[2J\x9b\u202e\nError: x'
        self.assertIn('no mirror é"\\?[2J???Error: x.',
                      self.expect_error(broker, [], "--describe", "--mirror", text))
        value = json.dumps(text)[1:-1]  # a properties file has the same escapes
        broker.mirrors("--create", "--mirror", "m", "--mirror-config", self.write(
            f"bootstrap.servers={source.address}\nclient.id={value}"))
        printed = broker.mirrors("--describe", "--configs", "--json").stdout
        self.assertTrue(printed.replace("\n", "").isprintable())
        self.assertIn({"mirror": "m", "key": "client.id", "value": text}, json.loads(printed))


if __name__ == "__main__":
    main()
