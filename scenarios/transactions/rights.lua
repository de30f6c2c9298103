-- A user gets the rights for a transaction one by one, and each step fails until it has its own.
-- The brokers' own requests, verification and markers, pass the same authorizer.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
a:create_user("shop", "shop-secret")
local user = a:as "shop"
a:create_acl { user = "shop", topic = "orders", operation = "describe" }
a:create_acl { user = "shop", group = "billing", operation = "describe" }
a:create_acl { user = "shop", transactional_id = "*", operation = "describe" }

for flow = 1, 2 do
  local id = "shop-" .. flow
  local options = { flow = flow }
  local rights = {
    { user = "shop", transactional_id = id, operation = "write" },
    { user = "shop", topic = "orders", operation = "write" },
    { user = "shop", group = "billing", operation = "read" },
    { user = "shop", topic = "orders", operation = "read" },
  }
  story.expect_refusal("TRANSACTIONAL_ID_AUTHORIZATION_FAILED", user.transaction, user, id, options)
  a:create_acl(rights[1])
  local refused = user:transaction(id, options)
  story.expect_refusal("TOPIC_AUTHORIZATION_FAILED", story.write, refused, "refused")
  a:create_acl(rights[2])
  local producer = user:transaction(id, options)
  story.write(producer, id)
  local function send_offsets()
    producer:send_offsets("billing", "orders", 0, flow)
  end
  story.expect_refusal("GROUP_AUTHORIZATION_FAILED", send_offsets)
  a:create_acl(rights[3])
  story.expect_refusal("TOPIC_AUTHORIZATION_FAILED", send_offsets)
  a:create_acl(rights[4])
  send_offsets()

  a:delete_acls(rights[1])
  faults.crash(a:leader(story.STATE_TOPIC, 0), { duration = "5s" })
  story.expect_refusal("TRANSACTIONAL_ID_AUTHORIZATION_FAILED", producer.commit, producer)
  story.await_whole(a)
  a:create_acl(rights[1])
  producer:commit()
  sim.await("the offset", function()
    return a:committed("billing", "orders", 0) == flow
  end)
  for _, right in ipairs(rights) do
    a:delete_acls(right)
  end
end
story.expect_outcome(a, { "shop-1", "shop-2" })
