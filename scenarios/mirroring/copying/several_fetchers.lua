-- Over a slow link a fetcher gets one response a round trip. Four fetchers share the partitions,
-- and so copy a backlog in much less time than one does.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster("A", { brokers = 1 })
a:create_topic("orders", { partitions = 8 })
for partition = 0, 7 do
  for i = 1, 12 do
    a:produce("orders", partition, { { value = tostring(i) } })
  end
end

local function time_to_copy(name, fetchers)
  local cluster =
    story.cluster(name, { brokers = 1, config = { ["mirror.num.replica.fetchers"] = fetchers } })
  sim.link(a, cluster, { latency = "100ms" })
  local mirror = story.mirror(a, cluster, { ["fetch.response.max.bytes"] = 1 })
  mirror:start()
  mirror:await_state "MIRRORING"
  local began = sim.now()
  mirror:await_caught_up()
  sim.expect_same_log(a, cluster, "orders")
  return sim.now() - began
end

local one, four = time_to_copy("B", 1), time_to_copy("C", 4)
sim.expect(four < one / 3, ("four fetchers took %.1f s, and one %.1f s"):format(four, one))
