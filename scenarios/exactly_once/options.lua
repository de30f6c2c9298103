-- Options that make no sense are refused, and a processor works under the least that ACLs allow.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.shop("A", 1)

local function expect_refusal(text, create, ...)
  local succeeded, message = pcall(create, ...)
  sim.expect(not succeeded and message:find(text, 1, true), ("%s in %s"):format(text, message))
end

local function producer(options)
  options.cluster, options.topic = a, "orders"
  return sim.producer(options)
end

expect_refusal("must be idempotent", producer, { transactional = true, acks = 1 })
expect_refusal("a transactional id or a table", producer, { transactional = 7 })
expect_refusal("did you mean 'aborts'", producer, { transactional = { abort = 0.5 } })
expect_refusal("timeout must be positive", producer, { transactional = { timeout = 0 } })
expect_refusal("'to'", sim.processor, "loop", { cluster = a, from = "orders" })
expect_refusal("its own output", sim.processor, "loop", { cluster = a, from = "t", to = "t" })
expect_refusal("INVALID_TRANSACTION_TIMEOUT", a.transaction, a, "long", { timeout = "1d" })

sim.phase "A processor that may not write"
a:create_user("clerk", "secret")
a:create_acl { user = "clerk", topic = "orders", operation = "read" }
a:create_acl { user = "clerk", topic = "invoices", operation = "describe" }
a:create_acl { user = "clerk", group = "billing", operation = "read" }
a:create_acl { user = "clerk", transactional_id = "billing-", prefixed = true, operation = "write" }
producer { rate = 5, transactional = "till" }
local processor = sim.processor("billing", {
  cluster = a,
  from = "orders",
  to = "invoices",
  user = "clerk",
  flow = sim.pick { 1, 2 },
})
story.await_next(processor, "abortable_errors")
sim.sleep "5s"
sim.expect(processor:transactions().aborted < 100, "it to back off between attempts")
sim.expect_equal(a:committed("billing", "orders", 0), nil, "its offset")

a:create_acl { user = "clerk", topic = "invoices", operation = "write" }
sim.settle()
sim.expect(story.expect_each_once(a, 1) > 10, "orders")
