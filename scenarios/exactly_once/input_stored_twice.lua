-- A producer that is not idempotent stores a batch twice. Each copy is an input of its own.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.shop("A", 1)
faults.drop_response { api = "Produce", count = 1 }
a:produce("orders", 0, { { value = "twice" } }, { idempotent = false })
sim.processor("billing", { cluster = a, from = "orders", to = "invoices" })
sim.settle()
sim.expect_equal(story.values(a, "invoices", 1, "read_committed"), { "twice", "twice" })
