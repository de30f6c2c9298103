-- Markup in every name and text that takes it. The names of topics, clusters and mirrors do not,
-- but their refusals quote it.
local sim = require "mirrorsim"

---@param where string
---@return string
local function markup(where)
  return ("</script><img src=x onerror=%s()>"):format(where)
end

local a, b = sim.cluster("A", { brokers = 1 }), sim.cluster("B", { brokers = 1 })
sim.phase(markup "phase")
sim.note(markup "note")
sim.param("word", markup "param")
sim.note(select(2, pcall(a.create_topic, a, markup "topic")))
sim.note(select(2, pcall(sim.cluster, markup "cluster")))
a:create_topic "constructor"
sim.note(select(2, pcall(b.create_mirror, b, markup "mirror", { source = a })))
a:produce("constructor", 0, { { key = markup "key", value = markup "value" } })
sim.consumer_group(markup "group", { cluster = a, topic = "constructor" })
sim.sleep "5s"
sim.expect(false, markup "expectation")
