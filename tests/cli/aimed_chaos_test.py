"""faults.chaos with the option `aim`."""
import json
import unittest

from harness import CommandTest, read_json

SETUP = """local faults = require "mirrorsim.faults"
local a = sim.cluster("A", { brokers = 4, controllers = 3, config = {
  ["broker.session.timeout.ms"] = "2s", ["broker.heartbeat.interval.ms"] = "500ms",
  ["replica.lag.time.max.ms"] = "2s" } })
a:create_topic("t", { partitions = 2 })
local producer = sim.producer { cluster = a, topic = "t", rate = 3 }
"""


class AimedChaosTest(CommandTest):
    def schedule_of(self, body, seed=1):
        self.mirrorsim("run", self.scenario(SETUP + body), "--seed", seed, "--no-report",
                       "--out", "run")
        return read_json(self.folder / "run/replay.json")["fault_schedule"]

    def test_it_draws_every_kind_but_restart(self):
        listed = {row["name"] for row in json.loads(self.mirrorsim("faults", "--json").stdout)}
        for kind in sorted(listed - {"restart"}):
            with self.subTest(kind):
                faults = self.schedule_of(
                    f'sim.sleep(2) faults.chaos {{ aim = "anywhere", only = "{kind}", '
                    'targets = a:brokers(), duration = 40 }')
                self.assertEqual({fault["kind"] for fault in faults}, {kind})

    def test_each_aim_strikes_and_all_heals_at_the_end(self):
        for aim in ("anywhere", "replicas", "rejoins", "outages", "cascades", "quorum", "requests",
                    "elections", "transitions", "clients", "weather", "coups", "handovers",
                    "files"):
            with self.subTest(aim):
                faults = self.schedule_of(f"""
                    local began = sim.now()
                    sim.spawn(function()
                      for i = 1, 12 do sim.sleep(1) pcall(a.create_topic, a, "u" .. i) end
                    end)
                    faults.chaos {{ aim = "{aim}", duration = 25, clients = true }}
                    sim.expect_equal(math.floor(sim.now() - began + 0.5), 25, "its length")
                    sim.sleep(30)""")
                self.assertTrue(faults)
                self.assertLess(max(fault["healed"] for fault in faults), 30)

    def test_an_ambush_waits_for_its_moment(self):
        chaos = 'sim.sleep(5) faults.chaos { aim = "elections", only = "crash", duration = 30 }'
        self.assertEqual(self.schedule_of(chaos), [])
        self.assertTrue(self.schedule_of(
            'sim.spawn(function() sim.sleep(9) for i = 1, 9 do a:create_topic("u" .. i) end end) '
            + chaos))

    def test_borders_lie_between_clusters(self):
        faults = self.schedule_of('sim.cluster("B", { brokers = 1 }) '
                                  'faults.chaos { aim = "borders", duration = 10 }')
        sides = {(fault["nodes"][0][0], fault["others"][0][0]) for fault in faults}
        self.assertEqual(sides, {("A", "B"), ("B", "A")})

    def test_healing_or_settling_ends_it(self):
        for ending in ("chaos:heal()", "faults.heal()", "sim.settle()"):
            faults = self.schedule_of("local chaos = faults.chaos { aim = true, intensity = 2 } "
                                      f"sim.sleep(20) {ending} sim.sleep(40)")
            self.assertLess(max(fault["healed"] for fault in faults), 25, ending)

    def test_it_keeps_to_its_targets(self):
        chaos = 'faults.chaos { aim = true, only = { "crash", "pause" }, duration = 90, %s }'

        def victims(options):
            return {node for fault in self.schedule_of(chaos % options) for node in fault["nodes"]}
        self.assertEqual(victims("targets = a:broker(2)"), {"A-2"})
        self.assertEqual(victims("targets = producer"), {"producer-1"})
        self.assertEqual(victims("targets = {}, clients = true"), {"producer-1"})

    def test_survivable_chaos_takes_data_from_one_replica_at_a_time(self):
        chaos = ('faults.chaos { aim = { "anywhere", "cascades" }, duration = 60, intensity = 3, '
                 'targets = a:replicas("t", 0), only = { "power_loss", "wipe" }, survivable = %s }')

        def overlaps(survivable):
            faults = self.schedule_of(chaos % survivable)
            self.assertGreater(len(faults), 1)
            return any(first["nodes"] != second["nodes"] and second["time"] < first["healed"]
                       for first, second in zip(faults, faults[1:]))
        self.assertFalse(overlaps("true"))
        self.assertTrue(overlaps("false"))

    def test_mistakes_are_named(self):
        for options, words in (
                ('aim = "qorum"', "did you mean 'quorum'?"),
                ("survivable = true", "survivable needs the option aim"),
                ("clients = true", "clients needs the option aim"),
                ('only = "elect"', "elect needs the option aim"),
                ('aim = true, survivable = true, only = "unclean_election"', "no kind of fault")):
            scenario = self.scenario(f'require("mirrorsim.faults").chaos {{ {options} }}')
            process = self.mirrorsim("run", scenario, "--no-report", status=2)
            self.assertIn(words, process.stdout + process.stderr)


if __name__ == "__main__":
    unittest.main()
