-- A source that loses records which its mirror has copied.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local loss = {}

---As `story.pair`, with a source of two brokers that takes writes on one of them.
---@param config table? of both clusters
---@return table a, table b, table mirror
function loss.pair(config)
  return story.pair {
    brokers = { 2, 3 }, config = config, topic_config = { ["min.insync.replicas"] = 1 },
  }
end

---Has the mirror copy the value "doomed1", which an unclean election then replaces by `prefix`1.
---@param mirror table
---@param prefix string
function loss.replace_a_record(mirror, prefix)
  local source = mirror.source
  story.await_isr(source)
  local behind = source:followers("orders", 0)[1]
  local stall = faults.stall_replica(behind, "orders", 0)
  story.write(source, "doomed", 1)
  mirror:await_caught_up()
  local split = faults.partition(source, mirror.cluster)
  local election = faults.unclean_election(source, "orders", 0, { to = behind })
  stall:heal()
  election:heal()
  story.write(source, prefix, 1)
  sim.expect(not story.values(source):find "doomed", "the source has lost the record")
  split:heal()
end

return loss
