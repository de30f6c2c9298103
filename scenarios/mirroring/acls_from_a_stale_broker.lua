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

local stale_id = sim.random(1, 2)
local stale, fresh = a:broker(stale_id), a:broker(3 - stale_id)
local cut = faults.partition(stale, a:controllers())
local change = sim.spawn(function()
  sim.spawn(sync.grant, a, "new")
  a:delete_acls { user = "revoked" }
end)
local seen, held_count = { "revoked steady" }, 0
for _ = 1, 120 do
  local users = sync.acl_users(b)
  seen[#seen + 1] = users ~= seen[#seen] and users or nil
  if held_count < 8 and users == "revoked steady" and sync.acl_users(a, fresh) ~= users then
    sim.expect_equal(sync.acl_users(a, stale), users, "the stale broker's answer")
    held_count = held_count + 1
  end
  sim.sleep "500ms"
end
-- Several refreshes would have brought the change, had the mirror not heard the stale broker.
sim.expect_equal(held_count, 8, "half seconds for which a stale answer held a change back")
cut:heal()
change:join()
sync.await_acls(b, "new steady")
local history = table.concat(seen, ", ") .. ", "
sim.expect(not history:find "new.*, revoked steady" and not history:find ", steady.*revoked"
  and not history:find "new steady, .", "the ACLs went back: " .. history)
