-- Users, ACLs and quotas. Every cluster grants the same, so a client may move to any.
local dice_for = require "lib.dice"
local world = require "lib.world"

local access = {}

local USER = "service"
local QUOTA_ENTITIES = { USER, "<default>", { user = USER, client_id = "<default>" } }

---@return boolean
local function has_users()
  return world.features.access_control or world.features.quotas
end

---Who a client or a mirror logs in as, if anyone.
---@param dice Dice
---@return string?
function access.user(dice)
  return not dice:one_in(4) and has_users() and USER or nil
end

---@param cluster Cluster
---@param dice Dice
function access.draw_quota(cluster, dice)
  local quota = {
    producer_byte_rate = dice:pick { "4KB/s", "20KB/s", false },
    consumer_byte_rate = dice:pick { "10KB/s", "40KB/s", false },
  }
  local entity = dice:pick(QUOTA_ENTITIES)
  world.note("Set the quota of %s on %s: %s", entity, cluster, quota)
  cluster:set_quota(entity, quota)
end

---@param cluster Cluster
function access.lift_quotas(cluster)
  world.note("Lift the quotas on %s", cluster)
  for _, entity in ipairs(QUOTA_ENTITIES) do
    cluster:set_quota(entity, { producer_byte_rate = false, consumer_byte_rate = false })
  end
end

---@param cluster Cluster
function access.set_up(cluster)
  if has_users() then
    cluster:create_user(USER, "secret")
  end
  if world.features.access_control then
    world.note("Grant %s its rights on %s", USER, cluster)
    cluster:create_acl { user = USER, topic = "*", operation = "all" }
    cluster:create_acl { user = USER, group = "*", operation = { "read", "describe" } }
    cluster:create_acl { user = USER, transactional_id = "*", operation = "write" }
    cluster:create_acl { user = USER, cluster = true, operation = "describe" }
  end
  if world.features.quotas then
    access.draw_quota(cluster, dice_for("quota " .. cluster.name))
  end
end

---Grants or revokes a right that no client needs, for mirrors to copy.
---@param app App
---@param cluster Cluster
---@param dice Dice
function access.change_guest(app, cluster, dice)
  if dice:one_in(3) then
    world.note("Revoke the guest's rights on %s", cluster)
    cluster:delete_acls { user = "guest" }
  else
    local acl = {
      user = "guest", topic = app.name, prefixed = dice:one_in(2),
      operation = dice:pick { "read", "write" }, permission = dice:pick { "allow", "deny" },
    }
    world.note("Create an ACL on %s: %s", cluster, acl)
    cluster:create_acl(acl)
  end
end

return access
