-- A topic is deleted, and perhaps made again, while a transaction has records in it. The rest of
-- the transaction ends as it was asked to, or times out, and nothing hangs in the new topic.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 }, timeout = "30s" })
local kept = {}
for _, ending in ipairs { "commit", "abort", "time out" } do
  local topic, is_made_again = "drafts-" .. #ending, sim.pick { false, true }
  a:create_topic(topic)
  story.write(producer, ending)
  producer:produce(topic, 0, { { value = "draft" } })
  sim.expect_equal(a:offsets(topic, 0).last_stable, 0, "where the open transaction begins")
  a:delete_topic(topic)
  if is_made_again then
    a:create_topic(topic)
  end
  faults.crash(a:leader(story.STATE_TOPIC, 0) --[[@as Node]], { duration = "1s" })
  if ending ~= "time out" then
    producer[ending](producer)
  end
  kept[#kept + 1] = ending == "commit" and ending or nil
  story.expect_outcome(a, kept)
  if is_made_again then
    a:produce(topic, 0, { { value = "new" } })
    local records = a:read(topic, 0, { isolation = "read_committed" })
    sim.expect(#records == 1 and records[1].value == "new", "only the new topic's record")
  end
  story.await_whole(a)
end
