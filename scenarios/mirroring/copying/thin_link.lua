-- A backlog whose first response takes longer than the timeout is copied in smaller ones, and the
-- responses grow again when the link does.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror =
  story.pair { brokers = { 1, 1 }, mirror_config = { ["socket.timeout.ms"] = "3s" } }

---@param seconds number of 1 MB each
local function write_backlog(seconds)
  local producer = sim.producer { cluster = a, topic = "orders", rate = 1000, size = 1000 }
  sim.sleep(seconds)
  producer:stop()
end

sim.link(a, b, { bandwidth = "100KB/s" })
write_backlog(1)
story.follow(mirror)

mirror:pause()
sim.link(a, b, { bandwidth = "100MB/s", latency = "100ms" })
write_backlog(8)
mirror:resume()
mirror:await_caught_up "5s" -- 8 MB in responses of 160 KiB would take ten seconds
sim.expect_same_log(a, b, "orders")
