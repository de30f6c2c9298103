local sim = require "mirrorsim"

-- Expects that calling the object's method raises an error with that text.
return function(text, object, method, ...)
  local succeeded, message = pcall(object[method], object, ...)
  local is_right = not succeeded and message:find(text, 1, true)
  sim.expect(is_right, ("%s is refused with %s, not %s"):format(method, text, message))
end
