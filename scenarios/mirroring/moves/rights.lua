-- The mirror's login needs Alter on a topic to fence it, and rights on the reverse mirror.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b = story.cluster("A", { brokers = 1 }), story.cluster("B", { brokers = 1 })
a:create_topic("orders", { partitions = 1 })
for _, cluster in ipairs { a, b } do
  cluster:create_user("mirror", "secret")
  cluster:create_acl { user = "mirror", topic = "*", operation = { "read", "describe_configs" } }
  cluster:create_acl { user = "mirror", group = "*", operation = "describe" }
end
local config = { ["acls.include"] = "" }
local mirror = story.follow(b:create_mirror("m", { source = a, user = "mirror", config = config }))
story.expect_refusal("lacks Alter on topic orders", function() mirror:promote() end)
a:create_acl { user = "mirror", topic = "orders", operation = "alter" }
local function reverse() return mirror:reverse { user = "mirror", config = config } end
story.expect_refusal("CLUSTER_MIRROR_AUTHORIZATION_FAILED", reverse)
story.write(a, "unfenced", 1)

a:create_acl { user = "mirror", mirror = "m", operation = { "create", "alter", "alter_configs" } }
local back = reverse()
story.write(b, "moved", 1)
back:await_caught_up()
sim.expect_equal(story.values(a), "unfenced1 moved1", "the records of A")
