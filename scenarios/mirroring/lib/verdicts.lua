-- What the stories of `mirror:verify` expect of a mirror's only partition.
local sim = require "mirrorsim"

local verdicts = {}

---@param mirror table
---@param expected string such as "SAME 0..5", "DIFFERENT 0..3 at 3" or "UNKNOWN -1..-1"
---@param words string? of the reason
---@param options table? of `verify`
---@return table row
function verdicts.expect(mirror, expected, words, options)
  local row = mirror:verify(options)[1]
  local found = ("%s %d..%d"):format(row.verdict, row.fromOffset, row.toOffset)
    .. (row.differingOffset >= 0 and " at " .. row.differingOffset or "")
  sim.expect_equal(found, expected, ("the verdict (%s)"):format(row.reason))
  sim.expect((row.reason or ""):find(words or "", 1, true) ~= nil,
    ("a reason with '%s', not: %s"):format(words, row.reason))
  return row
end

return verdicts
