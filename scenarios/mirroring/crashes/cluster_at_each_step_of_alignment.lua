-- The whole destination goes down at each step of an alignment in turn, and each cuts rightly.
local crashes = require "lib.crashes"

crashes.while_aligning "cluster"
