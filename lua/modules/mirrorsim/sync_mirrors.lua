-- What a scenario needs for mirrors with mode=sync.
local tasks = require "mirrorsim.tasks"

---@class Mirror
local Mirror = require "mirrorsim.mirror"

---@param mirror Mirror
---@return boolean
---@return string? reason
local function is_protected(mirror)
  local count = 0
  for _, row in ipairs(mirror:describe()) do
    if row.syncState == "PROTECTED" then
      count = count + 1
    elseif row.state ~= "STOPPED" then
      local why = row.syncMessage and " (" .. row.syncMessage .. ")" or ""
      local state = row.syncState or "not in a sync mirror"
      return false, ("%s-%d is %s%s"):format(row.topic, row.partition, state, why)
    end
  end
  return count > 0, "it has no running partitions"
end

--- Waits until `describe` shows every running partition of a sync mirror as PROTECTED.
---@param timeout Duration?
function Mirror:await_protected(timeout)
  local what = ("mirror '%s' to protect its topics"):format(self.name)
  tasks.await(what, function() return is_protected(self) end, timeout)
end
