-- One of a producer's topics refuses its records. They count as failed, and each refusal costs an
-- epoch, while the other topic gets all of its records, once each.
local sim = require "mirrorsim"

local RATE, SECONDS = 100, 10

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("narrow", { partitions = 2, config = { ["max.message.bytes"] = 200 } })
a:create_topic("wide", { partitions = 1 })
local shop = sim.producer { cluster = a, topic = { "narrow", "wide" }, rate = RATE, size = 500 }
sim.sleep(SECONDS)
local stopping = sim.now()
shop:stop()
sim.expect(sim.now() - stopping < 10, "it does not retry what was refused")

local acked = sim.measures({ topic = "wide" }).acked
sim.expect_equal(sim.measures({ topic = "narrow" }).acked, 0, "records that the narrow topic took")
sim.expect(acked >= RATE / 2 * (SECONDS - 1), "the wide topic got its half")
sim.expect_equal(#a:read("wide", 0), acked, "records stored")
