-- The suite that older sources pass, with this broker as the source.
local compatibility = require "lib.compatibility"

compatibility.run("current", { same_topic_id = true, divergence_by = "Fetch" })
