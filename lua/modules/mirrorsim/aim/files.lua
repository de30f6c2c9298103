-- The moments at which a running node creates, truncates, renames or removes a file.
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"

local files = {}

---@alias FileWatcher fun(node: Node, moment: string)

--- It is replaced and never changed, since watchers come and go while it is walked.
---@type { fn: FileWatcher, strand: any }[]
local watchers = {}

local function tell(index, change, name)
  local node, moment = nodes.at(index), change .. " " .. name:gsub("%d", "")
  for _, watcher in ipairs(watchers) do
    native.spawn(function() watcher.fn(node, moment) end, watcher.strand)
  end
end

--- Calls `fn` between that call to the disk and the next, with such as "renamed .log.swap".
---@param fn FileWatcher
---@return fun() # that ends the watch
function files.watch(fn)
  watchers = { { fn = fn, strand = native.new_strand() }, table.unpack(watchers) }
  native.listen_to_files(tell)
  return function()
    local others = {}
    for _, watcher in ipairs(watchers) do
      others[#others + 1] = watcher.fn ~= fn and watcher or nil
    end
    watchers = others
    native.listen_to_files(#others > 0 and tell or nil)
  end
end

return files
