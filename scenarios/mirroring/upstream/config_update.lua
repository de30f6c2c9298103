-- A running mirror takes new credentials and a new address, and goes on where it was. A change
-- that cannot be right is refused, and secrets are never shown.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, anonymous = story.pair { brokers = { 1, 3 } }
anonymous:delete()
a:create_user("old", "old-secret")
a:create_user("new", "new-secret")
local mirror = b:create_mirror("a-to-b", { source = a, user = "old" })
story.write(a, "a", 1)
story.follow(mirror)

sim.phase "Other credentials"
local proofs = story.record("mirror_joint", {})
mirror:alter { user = "new" }
a:delete_user "old"
story.write(a, "b", 1)
mirror:await_caught_up()
sim.await("a proof on a new connection", function() return #proofs > 0 end)
faults.restart(a)
story.write(a, "c", 1)
mirror:await_caught_up()
sim.expect_equal(mirror:config()["sasl.jaas.config"], "[hidden]", "the secret")

sim.phase "An address at which another cluster answers"
local address = mirror:config()["bootstrap.servers"]
local c = story.cluster("C", { brokers = 1 })
c:create_user("new", "new-secret")
local to_c = b:create_mirror("c-to-b", { source = c, user = "new" })
mirror:alter { config = { ["bootstrap.servers"] = to_c:config()["bootstrap.servers"] } }
sim.expect_equal(story.await_failure(mirror, "is now cluster").retryAttempt, -1, "the attempt")
mirror:alter { config = { ["bootstrap.servers"] = address, ["fetch.wait.max.ms"] = 200 } }
story.write(a, "d", 1)
sim.sleep "5s"
sim.expect_equal(mirror:recover(), { "orders" }, "the topics recovered")
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 b1 c1 d1", "the records")

sim.phase "Refusals"
local before = mirror:config()
for cause, change in pairs {
  ["fetch.wiat.max.ms"] = { config = { ["fetch.wiat.max.ms"] = 1 } },
  ["regular expression"] = { config = { ["groups.include"] = "*" } },
  ["keeps its source.cluster.id"] = { config = { ["source.cluster.id"] = "other" } },
  ["needs bootstrap.servers"] = { delete = { "bootstrap.servers" } },
} do
  story.expect_refusal(cause, function() mirror:alter(change) end)
end
sim.expect_equal(mirror:config(), before, "the config after the refusals")
mirror:alter { delete = { "fetch.wait.max.ms" } }
sim.expect_equal({ before["fetch.wait.max.ms"], mirror:config()["fetch.wait.max.ms"] }, { "200" },
  "a key before and after its removal")
