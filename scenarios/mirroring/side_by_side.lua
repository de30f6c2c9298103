-- Commands for different topics of one mirror run at the same time. All succeed, and the stops do
-- not take turns waiting for a source that is gone.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, _, mirror = story.pair()
local TOPIC_COUNT = 8

---@param command function
local function for_all_topics(command)
  local tasks = {}
  for i = 1, TOPIC_COUNT do
    tasks[i] = sim.spawn(command, mirror, { topics = "topic" .. i })
  end
  for i, task in ipairs(tasks) do
    sim.expect_equal(task:join(), { "topic" .. i }, "the command's topics")
  end
end

for i = 1, TOPIC_COUNT do
  a:create_topic("topic" .. i, {})
end
for_all_topics(mirror.start)
mirror:await_caught_up()
faults.power_loss(a)
local began = sim.now()
for_all_topics(mirror.stop)
sim.expect(sim.now() - began < 6, "the stops waited for the source together")
