-- A mirror follows an old source through random faults on both sides, and then takes over.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local version = sim.param("version", sim.pick { "2.0", "2.1", "2.1", "2.8", "3.9" })
local a, b, mirror = story.pair {
  version = version, partitions = 2, config = { ["min.insync.replicas"] = 2 },
  mirror_config = { ["fetch.max.bytes"] = sim.pick { 100, 2000, 1048576 } },
}
-- Under the smallest limit, one batch takes up to three round trips.
local shop = sim.producer { cluster = a, topic = "orders", rate = 3, transactional = true }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
story.follow(mirror)
local joints = story.record("mirror_joint", {})
faults.crash(a:leader("orders", 0), { duration = "5s" })
faults.chaos { duration = "40s", targets = { a, b }, only = { "crash", "partition", "shutdown" } }
mirror:await_caught_up "10m"
sim.expect(#joints > 0, "the faults made the mirror compare again")

mirror:stop()
shop:move_to(b)
billing:move_to(b)
sim.sleep "3s"
sim.settle()
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
