-- A synchronous mirror is reversed into another, and back. Each cluster ends up with the other's
-- sync hold alone, or with none.
local sim = require "mirrorsim"
local story = require "lib.story"

local config = { mode = "sync" }
local a, b, mirror = story.pair { mirror_config = config }
story.follow(mirror):await_protected()
local producer = sim.producer { cluster = a, topic = "orders", rate = 20, transactional = true }
for _ = 1, 2 do
  sim.sleep "1s"
  local from, to = mirror.source, mirror.cluster
  mirror = mirror:reverse { config = config }
  producer:move_to(to)
  mirror:await_protected()
  local holds = to:holds()
  sim.expect_equal({ #holds, holds[1].kind, from:holds() }, { 1, "sync-refuse", {} }, "the holds")
end
sim.settle()
sim.expect_same_log(a, b, "orders")
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
