-- Applications move off a Kafka 2.1 cluster, and lose and skip nothing.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster("A", { version = "2.1" })
local b = story.cluster "B"
sim.link(a, b, { latency = "20ms" })
a:create_topic("orders", { partitions = 2, config = { ["retention.ms"] = "30d" } })
a:create_user("mirror", "secret")
a:create_acl { user = "mirror", topic = "*", operation = { "read", "describe_configs" } }
a:create_acl { user = "mirror", group = "*", operation = "describe" }
a:create_acl { user = "mirror", cluster = true, operation = "describe" }

local function start_shop(cluster)
  return sim.producer {
    cluster = cluster, topic = "orders", rate = 20, compression = "lz4",
    transactional = { id = "shop", aborts = 0.2, duration = "300ms" },
  }
end
local shop = start_shop(a)
local billing = { cluster = a, topic = "orders", members = 2, isolation = "read_committed" }
local old_billing = sim.consumer_group("billing", billing)
sim.await("the group's first commits", function()
  return (a:committed("billing", "orders", 0) or 0) > 0
end)

sim.phase "Mirroring"
local mirror = story.follow(b:create_mirror("a-to-b", { source = a, user = "mirror" }))
sim.sleep "2s"
old_billing:stop()
local position = a:committed("billing", "orders", 0)
sim.await("records that the group has not read", function()
  return a:offsets("orders", 0).last_stable > position + 5
end)
shop:stop()
sim.expect(shop:transactions().committed > 0, "transactions were committed at the source")
for partition = 0, 1 do
  sim.await("the last markers", function()
    local offsets = a:offsets("orders", partition)
    return offsets.last_stable == offsets.log_end
  end)
end
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")

sim.phase "Cutover"
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), position, "the group's offset")
sim.expect_equal(b:topic_config("orders")["retention.ms"], "2592000000", "the topic's config")
billing.cluster = b
local new_billing, new_shop = sim.consumer_group("billing", billing), start_shop(b)
sim.sleep "6s"
sim.expect(new_shop:transactions().committed > 0, "transactions are committed here")
sim.settle()
local members = new_billing:status()
sim.expect(members[1].processed + members[2].processed > 0, "the group goes on")
local measures = sim.measures()
sim.expect_equal({ measures.lost, measures.skipped, measures.reprocessed }, { 0, 0, 0 },
  "records lost, skipped and reprocessed")
