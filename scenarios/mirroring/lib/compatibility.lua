-- Upstream's compatibility suite: what a mirror must do whichever release its source is.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local compatibility = {}

local function check_data(a, b, mirror)
  local newest_codec = a.version == "2.0" and "lz4" or "zstd"
  for _, codec in ipairs { "none", "gzip", "snappy", "lz4", newest_codec } do
    a:produce("orders", 0, { { value = codec } }, { compression = codec })
  end
  local transaction = a:transaction "payments"
  transaction:produce("orders", 0, { { value = "aborted" } })
  transaction:abort()
  transaction:produce("orders", 0, { { value = "paid" } })
  transaction:commit()
  sim.await("the markers", function() return a:offsets("orders", 0).last_stable == 9 end)
  story.follow(mirror)
  sim.expect_same_log(a, b, "orders")
  sim.expect_equal(#b:read("orders", 0, { isolation = "read_committed" }), 6, "committed records")
end

local function check_groups_and_configs(a, b)
  a:commit("billing", "orders", 0, 3)
  a:commit("audit", "orders", 0, 9)
  a:alter_topic("orders", { ["retention.ms"] = "3d" })
  a:create_acl { user = "billing", topic = "invoices", operation = "read" }
  sim.await("the offsets, the config and the ACL", function()
    return b:committed("billing", "orders", 0) == 3 and b:committed("audit", "orders", 0) == 9
      and b:topic_config("orders")["retention.ms"] == "259200000"
      and #b:acls { user = "billing" } == 1
  end)
end

local function check_unclean_election(a, b, mirror, api)
  b:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = true })
  local leader, behind = a:leader("orders", 0), a:followers("orders", 0)[1]
  story.await_isr(a)
  local lag = faults.crash(behind)
  story.write(a, "doomed", 2)
  mirror:await_caught_up()
  local joints = story.record("mirror_joint", { offset = 9, previous = 11 })
  local loss = faults.crash(leader)
  lag:heal()
  sim.await("an unclean leader", function() return a:leader("orders", 0) == behind end)
  story.write(a, "new", 3)
  loss:heal()
  mirror:await_caught_up "5m"
  sim.expect_same_log(a, b, "orders")
  sim.expect(#joints > 0, "the mirror found where the logs part")
  sim.expect_equal(joints[1].reason, api, "the request that showed the divergence")
end

---@param version string of the source
---@param expected { same_topic_id: boolean, divergence_by: string }
function compatibility.run(version, expected)
  local ids = story.record("topic_created", { topic = "orders" })
  local a, b, mirror = story.pair {
    version = version,
    brokers = { 2, 2 },
    config = { ["mirror.metadata.refresh.interval.ms"] = "5s" },
    topic_config = { ["min.insync.replicas"] = 1, ["unclean.leader.election.enable"] = true },
  }
  check_data(a, b, mirror)
  sim.expect_equal(ids[1].topic_id == ids[#ids].topic_id, expected.same_topic_id, "equal topic ids")
  check_groups_and_configs(a, b)
  check_unclean_election(a, b, mirror, expected.divergence_by)
  mirror:stop()
  story.write(b, "here", 1)
end

return compatibility
