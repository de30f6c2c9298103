-- What the scenarios about salvage share.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local salvage = {}

---Runs `write` while the mirror is cut off from its source, and then fails over.
---@param mirror table which has caught up
---@param write fun()
function salvage.strand(mirror, write)
  local split = faults.partition(mirror.source, mirror.cluster)
  write()
  mirror:stop()
  split:heal()
end

---The values of one cut, with spaces between them. That of a transaction is as "value:aborted".
---@param row table
---@return string
function salvage.values(row)
  local words = {}
  for i, record in ipairs(row.exported) do
    words[i] = record.value .. (record.transaction and ":" .. record.transaction or "")
  end
  return table.concat(words, " ")
end

---Exports once every broker answers, and expects these values of each cut.
---@param mirror table
---@param expected string[] as `salvage.values` gives them
---@return table[] rows
function salvage.expect(mirror, expected)
  local rows = sim.await("every broker to answer", function()
    local found, silent = mirror:salvaged { records = true }
    return #silent == 0 and found
  end)
  local values = {}
  for i, row in ipairs(rows) do
    values[i] = salvage.values(row)
  end
  sim.expect_equal(values, expected, "the salvage")
  return rows
end

---Clusters A and B, and the mirror back into A, which has "lost1" to "lostN" that B lacks.
---@param count integer
---@param options PairOptions?
---@return table a, table b, table back which has not been started
function salvage.fail_over(count, options)
  local a, b, mirror = story.pair(options)
  story.write(a, "shared", 2)
  story.follow(mirror)
  salvage.strand(mirror, function() story.write(a, "lost", count) end)
  story.write(b, "new", 1)
  return a, b, story.mirror(b, a)
end

return salvage
