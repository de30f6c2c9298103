-- Kafka 2.0 tells a consumer no leader epochs, so comparison alone finds a divergence.
local compatibility = require "lib.compatibility"

compatibility.run("2.0", { same_topic_id = false, divergence_by = "ListOffsets" })
