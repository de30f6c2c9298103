-- For the scenarios about dry runs.
local sim = require "mirrorsim"

local forecast = {}

---In a table of expected fields: the dry run must say that it does not know.
forecast.UNKNOWN = "not known"

local CHANGES = {
  "topic_created", "cut_recorded", "partition_access", "replica_role", "mirror_offsets_synced",
  "mirror_joint",
}

---Makes a dry run on clusters that are at rest, and expects no sign of a command on either.
---@param mirror table
---@param action string
---@param options table?
---@return table
function forecast.at_rest(mirror, action, options)
  options = options or {}
  options.dry_run = true
  sim.sleep "3s"
  local seen, reactions = {}, {}
  for i, name in ipairs(CHANGES) do
    reactions[i] = sim.on(name, function() table.insert(seen, name) end)
  end
  local result = mirror[action](mirror, options)
  sim.sleep "1s"
  for _, reaction in ipairs(reactions) do
    reaction:cancel()
  end
  sim.expect_equal(seen, {}, "the events during a dry run")
  return result
end

---Expects as many rows, each with at least these fields.
---@param rows table[]
---@param expected table[]
function forecast.expect(rows, expected)
  sim.expect_equal(#rows, #expected, "the number of rows")
  for i, fields in ipairs(expected) do
    for name, value in pairs(fields) do
      local given = rows[i][name]
      sim.expect_equal(given == nil and forecast.UNKNOWN or given, value,
        ("%s in row %d (%s)"):format(name, i, rows[i].note or rows[i].message or "no note"))
    end
  end
end

---@param text string?
---@param part string
function forecast.expect_text(text, part)
  sim.expect((text or ""):find(part, 1, true) ~= nil, ("'%s' in: %s"):format(part, text))
end

---@param result table
---@param part string
function forecast.expect_warning(result, part)
  forecast.expect_text(table.concat(result.warnings, " "), part)
end

---Makes dry runs until one knows that field of every partition.
---@param mirror table
---@param action string
---@param field string
---@return table
function forecast.await_known(mirror, action, field)
  return sim.await("a dry run that knows " .. field, function()
    local result = mirror[action](mirror, { dry_run = true })
    for _, row in ipairs(result.partitions) do
      if not row[field] then
        return false, row.note
      end
    end
    return #result.partitions > 0 and result, result.sourceFailure
  end, "5m")
end

return forecast
