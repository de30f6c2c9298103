-- For the scenarios about what a mirror keeps in step besides records.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local sync = {}

sync.OFTEN = { ["mirror.metadata.refresh.interval.ms"] = "2s" }

---As `story.pair`, of small clusters that refresh often.
---@param mirror_config table?
---@param topics string[]? more topics on A
---@return table a, table b, table mirror
function sync.pair(mirror_config, topics)
  local a, b, mirror =
    story.pair { brokers = { 1, 1 }, config = sync.OFTEN, mirror_config = mirror_config }
  for _, name in ipairs(topics or {}) do
    a:create_topic(name)
  end
  return a, b, mirror
end

---Leaves time for a few refreshes, to show that they change nothing.
function sync.let_refresh()
  sim.sleep "7s"
end

---Cuts the cluster's power, and returns once it serves again.
---@param cluster table
function sync.restart(cluster)
  faults.power_loss(cluster, { duration = "1s" })
  sim.sleep "2s"
  cluster:offsets("orders", 0)
end

---Waits until `read` gives `expected`.
---@param what string
---@param expected any
---@param read fun(): any
function sync.await_value(what, expected, read)
  for _ = 1, 600 do
    if read() == expected then return end
    sim.sleep "500ms"
  end
  sim.expect_equal(read(), expected, what)
end

---@param cluster table
---@param names string sorted, with spaces between them
function sync.await_topics(cluster, names)
  sync.await_value("the topics", names, function() return table.concat(cluster:topics(), " ") end)
end

---@param cluster table
---@param key string of the topic "orders"
---@param value string
function sync.await_config(cluster, key, value)
  sync.await_value(key, value, function() return cluster:topic_config("orders")[key] end)
end

---@param cluster table
---@param group string
---@param offset integer in partition 0 of "orders"
function sync.await_offset(cluster, group, offset)
  sync.await_value("the offset of " .. group, offset,
    function() return cluster:committed(group, "orders", 0) end)
end

---The users that ACLs name, one for each ACL, sorted and with spaces between them.
---@param cluster table
---@param broker table? whose own answer it is
---@return string
function sync.acl_users(cluster, broker)
  local users = {}
  for i, row in ipairs(cluster:acls({}, broker)) do
    users[i] = row.principal:gsub("^User:", "")
  end
  table.sort(users)
  return table.concat(users, " ")
end

---@param cluster table
---@param users string as `sync.acl_users` gives them
function sync.await_acls(cluster, users)
  sync.await_value("the ACLs' users", users, function() return sync.acl_users(cluster) end)
end

---Lets each of the users read "orders".
---@param cluster table
---@param ... string
function sync.grant(cluster, ...)
  for _, user in ipairs { ... } do
    cluster:create_acl { user = user, topic = "orders", operation = "read" }
  end
end

---Waits until the cluster has logged a warning with `text` in it.
---@param warnings table[] from `story.record("warning", {})`
---@param text string
---@return integer count of such warnings
function sync.await_warning(warnings, text)
  return sim.await("a warning with " .. text, function()
    local count = 0
    for _, warning in ipairs(warnings) do
      count = count + (warning.reason:find(text, 1, true) and 1 or 0)
    end
    return count > 0 and count
  end)
end

return sync
