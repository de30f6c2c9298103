-- A controller that is cut off leads on for a moment after its successor has registered the third
-- broker. It must not refuse three replicas: an operator would take that as final.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  config = {
    ["controller.quorum.fetch.timeout.ms"] = "20s", ["broker.session.timeout.ms"] = "60s",
  },
})
local late = a:broker(3)
local absence = faults.crash(late)
a:create_topic("first", { replicas = 2 })

local old = a:controller()
local is_ready, is_deposed = false, false
sim.on("broker_ready", { node = late }, function() is_ready = true end)
sim.on("quorum_state", { node = old }, function() is_deposed = true end)
local split = faults.partition(old, { a:broker(3 - old.id), late })
absence:heal()
sim.await("the third broker", function() return is_ready end)
sim.expect(not is_deposed and a:controller() ~= old, "two controllers lead")

local creations = {}
for i = 1, 6 do
  creations[i] = sim.spawn(a.create_topic, a, "topic-" .. i, { replicas = 3 })
end
sim.sleep "3s"
split:heal()
for _, creation in ipairs(creations) do creation:join() end
sim.expect_equal(#a:topics(), 7, "the topics")
