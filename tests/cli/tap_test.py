"""What the checkers and measures make of a real client's traffic under serve. The client is a bare
socket, so that each test says exactly what is sent, and every count is known."""
import re
import struct
import subprocess
import time
import unittest

import bare_client
from bare_client import BareClient, array, batch_of, partition_0, text
from harness import CommandTest, read_json

BEGINNING = """local faults = require "mirrorsim.faults"
local options = { brokers = 1, config = { ["log.retention.check.interval.ms"] = "1s" } }
local a, b = sim.cluster("A", options), sim.cluster("B", options)
a:create_topic "orders"
a:create_topic "receipts"
b:create_topic "receipts"
local app = sim.application("app", { receipts = sim.param("receipts", true) and "receipts" or nil })
local function cue(name)
  sim.application(name):await_connection "10h"
end
"""
LEAVING = """cue "end"
app:await_disconnection "10h"
sim.sleep "1ms"
"""
FAILOVER = """local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
cue "cut"
mirror:await_caught_up()
mirror:pause()
cue "disaster"
faults.power_loss(a)
sim.sleep "2s"
mirror:stop()
"""
WITHOUT_RECEIPTS = ("--set", "receipts=false")
CORRUPT_MESSAGE, UNKNOWN_TOPIC = 2, 3


def orders(count):
    return [f"order {number}" for number in range(count)]


def receipts(*offsets, group="billing"):
    return [f"{group} orders 0 {offset}" for offset in offsets]


class TapTest(CommandTest):
    def serve(self, body, *words, first_cue="end"):
        """Returns the application's connection to A."""
        self.clients, self.lines = [], []
        self.server = self.start("serve", self.scenario(BEGINNING + body), "--port", 0, "--speed",
                                 10, "--out", "served", *words, stderr=subprocess.STDOUT)
        self.a, self.b = (int(re.search(r":(\d+)", self.await_line(f"Cluster {name}:"))[1])
                          for name in "AB")
        self.await_line(f"Waiting for {first_cue} ")
        return self.connect(self.a)

    def await_line(self, wanted):
        """Addresses and the scenario's own lines come in either order."""
        while not (found := [line for line in self.lines if wanted in line]):
            self.lines.append(self.server.stdout.readline())
            self.assertTrue(self.lines[-1], f"it ended without {wanted!r}:\n{''.join(self.lines)}")
        return found[0]

    def connect(self, port, client_id="app"):
        client = BareClient(port, client_id)
        self.addCleanup(client.close)
        self.clients.append(client)
        return client

    def cue(self, name, then):
        """Lets the scenario go on until it waits for the next cue."""
        self.connect(self.b, name).ask(bare_client.API_VERSIONS, 0)
        self.await_line(f"Waiting for {then} ")

    def conclude(self, status=0, leaves=True):
        """What the result says of the application, once a replay has said the same."""
        for client in self.clients if leaves else []:
            client.close()
        self.connect(self.b, "end").send(bare_client.API_VERSIONS, 0)
        self.printed = self.server.stdout.read()
        self.assertEqual(self.server.wait(), status, self.printed)
        self.result = read_json(self.folder / "served/result.json")
        replayed = self.result_of("replay", "served/replay.json", "--no-report", status=status)
        for field in ("digest", "violations", "measures", "applications", "warnings"):
            self.assertEqual(replayed[field], self.result[field])
        return self.result["applications"][0]

    def assert_has(self, told, **expected):
        self.assertEqual({key: told[key] for key in expected}, expected)

    def violations(self):
        return [f"{each['checker']}: {each['message']}" for each in self.result["violations"]]


class WritingTest(TapTest):
    def test_a_failover_loses_exactly_what_was_acknowledged_and_not_mirrored(self):
        on_a = self.serve(FAILOVER + LEAVING + """local measures = app:measures { topic = "orders" }
sim.expect_equal(measures.lost_by_cause.unmirrored, 7)
sim.expect_equal(sim.measures().lost, 7)""", first_cue="cut")
        producer = on_a.init_producer()
        first = batch_of(orders(5), producer, 0)
        on_a.produce("orders", first)
        on_a.produce("orders", first)  # a retry
        self.cue("cut", then="disaster")
        on_a.produce("orders", batch_of(orders(3), producer, 5))
        twin = batch_of(orders(2))
        on_a.produce("orders", twin)
        on_a.produce("orders", twin)  # without idempotence, other records
        self.cue("disaster", then="end")
        self.connect(self.b).produce("orders", batch_of(orders(1)))
        told = self.conclude()
        self.assert_has(told, acked=13, lost=7, stranded=False)
        self.assertGreater(told["rpo_seconds"], 0)
        self.assertGreater(told["rto_seconds"], 2)
        self.assertIn("\napp: Wrote 13 records and lost 7 (RPO", self.printed)
        self.assertIn("<strong>app:</strong> Wrote 13 records and lost 7",
                      (self.folder / "served/report.html").read_text(encoding="utf-8"))

    def test_bytes_that_one_cluster_never_stored_are_not_lost_once_the_other_has(self):
        on_a = self.serve(FAILOVER.replace('cue "disaster"', 'faults.pause(a)\ncue "disaster"')
                          + LEAVING, first_cue="cut")
        on_a.produce("orders", batch_of(orders(1)))
        self.cue("cut", then="disaster")
        batch = batch_of(orders(4))
        on_a.send(*on_a.produce_request("orders", batch, acks=1))
        self.cue("disaster", then="end")
        self.connect(self.b).produce("orders", batch, acks=1)
        self.assert_has(self.conclude(), acked=5, lost=0)

    def test_one_that_does_not_follow_the_failover_is_stranded(self):
        on_a = self.serve(FAILOVER + 'cue "end"', first_cue="cut")
        on_a.produce("orders", batch_of(orders(1)))
        self.cue("cut", then="disaster")
        self.cue("disaster", then="end")
        told = self.conclude(leaves=False)
        self.assertTrue(told["stranded"])
        self.assertGreater(told["rto_seconds"], 2)
        self.assertIn("Had not followed the failover", self.printed)

    def test_what_the_broker_refuses_counts_for_nothing(self):
        client = self.serve(LEAVING)
        client.produce("orders", batch_of(orders(2))[:-1] + b"\1", error=CORRUPT_MESSAGE)
        client.ask(*client.produce_request("orders", batch_of(orders(1), count=2**31 - 1)))
        client.ask(*client.produce_request("orders", b""))
        client.produce("absent", batch_of(orders(1)), error=UNKNOWN_TOPIC)
        self.connect(self.a).ask(bare_client.FETCH, 7, b"\xff")
        self.assert_has(self.conclude(), acked=0, lost=0, fetched=0)

    def test_an_application_may_remove_what_it_asks_to(self):
        client = self.serve(LEAVING + """
sim.await("retention", function() return a:offsets("own", 0).start == 3 end, "1h")""")
        wait = struct.pack(">i", 60000)
        topic = text("own") + struct.pack(">ih", 1, 1) + array()
        client.insist(-4, bare_client.CREATE_TOPICS, 2,
                      array(topic + array(text("retention.ms") + text("1"))) + wait + b"\0")
        client.produce("own", batch_of(orders(3), timestamp=int(time.time() - 60) * 1000))
        client.produce("orders", batch_of(orders(3)))
        client.commit("billing", "orders", 3)
        client.insist(-2, bare_client.DELETE_GROUPS, 0, array(text("billing")))
        client.insist(-2, bare_client.DELETE_RECORDS, 0,
                      partition_0("orders", struct.pack(">q", 2)) + wait)
        client.insist(-2, bare_client.DELETE_TOPICS, 1, array(text("receipts")) + wait)
        self.assert_has(self.conclude(), acked=6, lost=0)


class ReadingTest(TapTest):
    def test_without_receipts_what_a_group_fetches_again_counts(self):
        client = self.serve(LEAVING + """
sim.expect_equal(sim.measures { group = "billing" }.reprocessed, 4)
sim.expect_equal(sim.measures { group = "audit" }.reprocessed, 0)""", *WITHOUT_RECEIPTS)
        client.produce("orders", batch_of(orders(10)))
        client.resume("billing", "orders")
        session = client.fetch("orders", 0, session=(0, 0))
        client.fetch("orders", 8, session=(session, 1))
        client.fetch("orders", None, session=(session, 2))
        other = self.connect(self.a)
        other.resume("audit", "orders")
        other.fetch("orders", 0)
        self.assert_has(self.conclude(), fetched=24, refetched=4, reprocessed=4, processed=None,
                        skipped=None)
        self.assertIn("Fetched 24 records, 4 of them again; without receipts", self.printed)

    def test_a_broker_that_shows_an_open_transaction_is_caught(self):
        client = self.serve(LEAVING, *WITHOUT_RECEIPTS, "--bug", "read-committed-includes-lso")
        producer = client.init_producer("writer")
        client.produce_in("writer", producer, "orders", orders(1), 0)
        client.fetch("orders", 0, committed=True)
        client.end("writer", producer, commit=False)
        self.conclude(status=1)
        self.assertRegex(self.violations()[0], "txn-atomic: .* app, .* of an open transaction")


class ReceiptsTest(TapTest):
    def read_orders(self, count, *arguments, **options):
        client = self.serve(*arguments, **options)
        client.produce("orders", batch_of(orders(count)))
        client.resume("billing", "orders")
        client.fetch("orders", 0)
        return client

    def test_prefetching_retries_and_disorder_are_neither_repeats_nor_skips(self):
        client = self.read_orders(20, LEAVING)
        stamp = next(bare_client.TIMESTAMPS)
        client.fetch("orders", 0)
        client.produce("receipts", batch_of(receipts(2, 5, 4)))
        client.commit("billing", "orders", 7)
        client.produce("receipts", batch_of(receipts(3, 6), timestamp=stamp))
        retry = batch_of(receipts(6), client.init_producer(), 0, timestamp=stamp)
        client.produce("receipts", retry)
        client.produce("receipts", batch_of(receipts(5, 9)))  # a repeat, and one ahead of its turn
        self.assert_has(self.conclude(), acked=20, refetched=20, processed=7, reprocessed=1,
                        skipped=0)
        self.assertEqual(self.result["warnings"], [])

    def test_a_gap_below_the_commit_is_a_violation(self):
        client = self.read_orders(20, LEAVING + "sim.settle()")
        client.commit("billing", "orders", 20)
        client.produce("receipts", batch_of(receipts(0, 1, 2, 7, 9)))
        self.assert_has(self.conclude(status=1), processed=5, skipped=5)
        self.assertEqual(self.result["measures"]["skipped"], 5)
        first, second = self.violations()
        self.assertRegex(first, "failover-no-skip: A orders-0: app went on from offset 7 at .* s, "
                                "and its group billing never processed offsets 3 to 6")
        self.assertIn("offsets 8 to 8", second)
        self.assertIn("Processed 5 records, repeated none and skipped 5.", self.printed)

    def test_the_receipts_of_a_running_application_get_time_to_arrive(self):
        self.read_orders(5, """cue "end"
print "reading"
sim.await("a receipt", function() return app:measures().processed > 0 end, "10h")""")
        self.connect(self.b, "end").ask(bare_client.API_VERSIONS, 0)
        self.await_line("reading")
        client = self.clients[0]
        client.send(*client.produce_request("receipts", batch_of(receipts(0, 4))))
        self.assertEqual(self.server.wait(), 0)
        self.assert_has(read_json(self.folder / "served/result.json")["applications"][0],
                        processed=2, skipped=0)

    def test_what_the_scenario_moves_the_group_over_is_skipped_lawfully(self):
        client = self.read_orders(10, 'cue "move"\na:commit("billing", "orders", 0, 6)\n' + LEAVING,
                                  first_cue="move")
        client.produce("receipts", batch_of(receipts(0, 1)))
        self.cue("move", then="end")
        client.produce("receipts", batch_of(receipts(6)))
        self.assert_has(self.conclude(), skipped=4)

    def test_a_record_at_a_reused_offset_is_another_record(self):
        on_a = self.read_orders(3, FAILOVER + LEAVING, first_cue="cut")
        self.cue("cut", then="disaster")
        on_a.produce("orders", batch_of(orders(3)))
        on_a.fetch("orders", 3)
        on_a.produce("receipts", batch_of(receipts(*range(6))))
        self.cue("disaster", then="end")
        on_b = self.connect(self.b)
        on_b.produce("orders", batch_of(orders(6)))  # after the stop's own record
        on_b.resume("billing", "orders")
        on_b.fetch("orders", 2)
        on_b.produce("receipts", batch_of(receipts(2, 4, 6)))
        self.assert_has(self.conclude(status=1), lost=3, refetched=1, reprocessed=1, skipped=1)
        self.assertRegex(self.violations()[0], "B orders-0: .* offsets 5 to 5")

    def test_in_a_transaction_they_count_once_it_commits(self):
        client = self.read_orders(4, LEAVING)
        producer = client.init_producer("worker")
        for sequence, commit in [(0, False), (2, True)]:
            client.produce_in("worker", producer, "receipts", receipts(0, 1), sequence)
            client.produce_in("worker", producer, "orders", orders(2), sequence)
            client.end("worker", producer, commit)
        client.produce_in("worker", producer, "receipts", receipts(2), 4)
        client.produce_in("worker", producer, "orders", orders(1), 4)
        client.end("worker", producer, commit=False)
        client.init_producer("worker")
        client.fetch("orders", 4, committed=True)
        client.produce("receipts", batch_of(receipts(3, 7)))
        self.assert_has(self.conclude(status=1), acked=6, fetched=6, processed=4, reprocessed=0,
                        skipped=1, torn_transactions=0)
        (violation,) = self.violations()
        self.assertIn("offsets 2 to 2", violation)

    def test_those_that_cannot_be_used_get_a_warning(self):
        client = self.read_orders(2, LEAVING)
        client.produce("receipts", batch_of(["<b>0</b>", "", "g orders 0 -1", *receipts(2)]))
        self.assert_has(self.conclude(), processed=None)
        self.assertRegex("\n".join(self.result["warnings"]),
                         'are not "GROUP TOPIC PARTITION OFFSET": 3, and the first is "<b>0</b>"\n'
                         '.* had not fetched: 1, and the first is "billing orders 0 2".*\n'
                         ".* its skips were not checked")
        self.assertNotIn("<b>0", (self.folder / "served/report.html").read_text(encoding="utf-8"))


if __name__ == "__main__":
    unittest.main()
