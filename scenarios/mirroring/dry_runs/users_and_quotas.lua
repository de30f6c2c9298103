-- A dry run names the users and quotas that only the source has, and shows an operator no more than
-- the operator's rights would.
local sim = require "mirrorsim"
local forecast = require "lib.forecast"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair()
for _, user in ipairs { "ann", "bob" } do
  a:create_user(user, user .. "-secret")
  a:set_quota(user, { producer_byte_rate = 1000000, consumer_byte_rate = 2000000 })
end
a:set_quota({ client_id = "<default>" }, { request_percentage = 500 })
b:create_user("ann", "another-secret")
b:set_quota("ann", { producer_byte_rate = 5000000 })
b:set_quota("bob", { producer_byte_rate = 1000000, consumer_byte_rate = 2000000 })
story.write(a, "a", 1)
a:commit("billing", "orders", 0, 1)

local result = mirror:start { dry_run = true }
sim.expect_equal(result.missingUsers, { "bob (SCRAM-SHA-256)" }, "the missing users")
sim.expect_equal(result.missingQuotas,
  { "client-id=<default>: request_percentage", "user=ann: consumer_byte_rate" }, "the quotas")
forecast.expect_warning(result, "users of the source are missing here")
forecast.expect(result.groups, { { group = "billing", resumeOffset = 1 } })

b:create_acl { user = "ann", mirror = "own", operation = { "create", "describe" } }
local own = b:as "ann":create_mirror("own", { source = a })
story.expect_refusal("lacks Alter on mirror own", function() own:start { dry_run = true } end)
b:create_acl { user = "ann", mirror = "own", operation = "alter" }
local narrow = own:start { dry_run = true }
sim.expect_equal({ narrow.groups, narrow.missingUsers, narrow.missingQuotas }, { {} }, "Ann's view")
forecast.expect_warning(narrow, "Groups on which you lack Describe")
forecast.expect_warning(narrow, "you lack DescribeConfigs on this cluster")

a:create_acl { user = "bob", topic = "orders", operation = { "read", "describe_configs" } }
local as_bob = b:create_mirror("as-bob", { source = a, user = "bob" }):start { dry_run = true }
sim.expect_equal(as_bob.missingUsers, nil, "the users that a mere reader can compare")
forecast.expect_warning(as_bob, "the mirror's user lacks Describe on the source's cluster")
