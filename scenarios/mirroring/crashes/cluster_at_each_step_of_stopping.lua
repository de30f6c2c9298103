-- The whole destination goes down at each step of a stop in turn, and each stop completes.
local crashes = require "lib.crashes"

crashes.while_stopping "cluster"
