-- One broker of the source is cut off from its controller, and answers with the ACLs of before.
-- That neither takes a new ACL away at the destination, nor brings a revoked one back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = story.pair { brokers = { 2, 1 }, config = {
  ["mirror.metadata.refresh.interval.ms"] = "1s", ["broker.session.timeout.ms"] = "30s",
} }
sync.grant(a, "revoked", "steady")
mirror:start()
sync.await_acls(b, "revoked steady")

local cut = faults.partition(a:broker(sim.random(1, 2)), a:controllers())
local change = sim.spawn(function()
  sim.spawn(sync.grant, a, "new")
  a:delete_acls { user = "revoked" }
end)
local seen = { "revoked steady" }
for _ = 1, 120 do
  local users = sync.acl_users(b)
  seen[#seen + 1] = users ~= seen[#seen] and users or nil
  sim.sleep "500ms"
end
cut:heal()
change:join()
sync.await_acls(b, "new steady")
local history = table.concat(seen, ", ") .. ", "
sim.expect(not history:find "new.*, revoked steady" and not history:find ", steady.*revoked"
  and not history:find "new steady, .", "the ACLs went back: " .. history)
