-- With an empty topics.include, a mirror copies only what each start names.
local sim = require "mirrorsim"
local sync = require "lib.sync"

local _, b, mirror = sync.pair({ ["topics.include"] = "" }, { "payments", "refunds" })
sim.expect_equal(mirror:start { topics = "orders" }, { "orders" }, "the first start")
sync.let_refresh()
sim.expect_equal(b:topics(), { "orders" }, "the topics after it")
sim.expect_equal(mirror:start { topics = "pay.*" }, { "payments" }, "the second start")
mirror:await_state "MIRRORING"
sync.let_refresh()
sim.expect_equal(b:topics(), { "orders", "payments" }, "the topics after both")
