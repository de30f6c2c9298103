-- The broker that keeps the state goes down at each step of an alignment, and each cuts rightly.
local crashes = require "lib.crashes"

crashes.while_aligning "coordinator"
