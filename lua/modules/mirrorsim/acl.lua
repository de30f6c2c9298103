-- ACLs, between a scenario's tables and Kafka's messages.
local check = require "mirrorsim.check"
local errors = require "mirrorsim.errors"

local acl = {}

local ANY, LITERAL, PREFIXED, ALLOW = 1, 3, 4, 3
local CLUSTER_NAME = "kafka-cluster"

acl.RESOURCES = {
  topic = 2, group = 3, cluster = 4, transactional_id = 5, delegation_token = 6, user = 7,
  mirror = 8,
}
local PATTERNS = { literal = LITERAL, prefixed = PREFIXED }
local PERMISSIONS = { deny = 2, allow = ALLOW }
local OPERATIONS = {
  all = 2, read = 3, write = 4, create = 5, delete = 6, alter = 7, describe = 8,
  cluster_action = 9, describe_configs = 10, alter_configs = 11, idempotent_write = 12,
  create_tokens = 13, describe_tokens = 14, two_phase_commit = 15,
}

--- Also takes Kafka's spellings, such as "DescribeConfigs" and "DESCRIBE_CONFIGS".
---@param numbers table<string, integer>
---@return Check
local function check_word(numbers)
  return function(value, what)
    local word = check.name(value, what):gsub("(%l)(%u)", "%1_%2"):lower()
    return check.key_of(numbers)(word, what)
  end
end

---@class Acl
---@field principal string? such as "User:alice"
---@field resource_type string? "topic", "group", "cluster", "transactional_id" or "mirror"
---@field resource_name string? "*" for all
---@field pattern_type "literal"|"prefixed"|nil
---@field operation string|string[]|nil "read", "write", "describe_configs", "all" and so on
---@field permission "allow"|"deny"|nil
---@field host string? a client node's name

--- An ACL, or with these in place of the fields that they stand for.
---@class AclOptions: Acl
---@field user string? "*" for all
---@field topic string?
---@field group string?
---@field transactional_id string?
---@field mirror string?
---@field cluster true?
---@field prefixed boolean?

local OPTIONS = {
  principal = check.name,
  user = function(value, what) return "User:" .. check.name(value, what) end,
  resource_type = check_word(acl.RESOURCES),
  resource_name = check.name,
  topic = check.name,
  group = check.name,
  transactional_id = check.name,
  mirror = check.name,
  cluster = function(value, what) return check.flag(value, what) and CLUSTER_NAME or nil end,
  pattern_type = check_word(PATTERNS),
  prefixed = function(value, what) return check.flag(value, what) and PREFIXED or LITERAL end,
  operation = check.one_or_more(check_word(OPERATIONS)),
  permission = check_word(PERMISSIONS),
  host = check.name,
}

---@param what string the call
---@param given table checked
---@return integer? type, string? name
local function resource_of(what, given)
  local type, name = given.resource_type, given.resource_name
  for _, key in ipairs { "topic", "group", "transactional_id", "mirror", "cluster" } do
    if given[key] and (type or name) then
      errors.raise("%s: an ACL is about one resource, and this names two", what)
    elseif given[key] then
      type, name = acl.RESOURCES[key], given[key]
    end
  end
  return type, name or type == acl.RESOURCES.cluster and CLUSTER_NAME or nil
end

--- One for each operation.
---@param what string the call
---@param options AclOptions?
---@param defaults table for what is left out
---@return table[]
local function to_wire(what, options, defaults)
  local given, list = check.options(options, what, OPTIONS), {}
  if (given.user and given.principal) or (given.prefixed and given.pattern_type) then
    errors.raise("%s: give 'user' or 'principal', and 'prefixed' or 'pattern_type'", what)
  end
  local type, name = resource_of(what, given)
  for i, operation in ipairs(given.operation or { ANY }) do
    list[i] = {
      resource_type = type or ANY,
      resource_name = name,
      pattern_type = given.pattern_type or given.prefixed or defaults.pattern_type,
      principal = given.principal or given.user,
      host = given.host or defaults.host,
      operation = operation,
      permission_type = given.permission or defaults.permission_type,
    }
  end
  return list
end

---@param what string the call
---@param options AclOptions
---@return table[]
function acl.creations(what, options)
  local defaults = { pattern_type = LITERAL, host = "*", permission_type = ALLOW }
  local list = to_wire(what, options, defaults)
  local first = list[1]
  local missing = not first.principal and "'user'" or first.operation == ANY and "'operation'"
    or (first.resource_type == ANY or not first.resource_name)
      and "one of 'topic', 'group', 'transactional_id', 'mirror' and 'cluster'"
  if missing then
    errors.raise("%s: %s is required", what, missing)
  end
  return list
end

--- What is left out matches anything.
---@param what string the call
---@param options AclOptions?
---@return table[]
function acl.filters(what, options)
  return to_wire(what, options, { pattern_type = ANY, permission_type = ANY })
end

---@param numbers table<string, integer>
---@param number integer
---@return string?
local function word_for(numbers, number)
  for word, candidate in pairs(numbers) do
    if candidate == number then
      return word
    end
  end
end

--- From the two levels of a DescribeAcls response.
---@param resource table
---@param entry table
---@return Acl
function acl.row(resource, entry)
  return {
    principal = entry.principal,
    resource_type = word_for(acl.RESOURCES, resource.resource_type),
    resource_name = resource.resource_name,
    pattern_type = word_for(PATTERNS, resource.pattern_type),
    operation = word_for(OPERATIONS, entry.operation),
    permission = word_for(PERMISSIONS, entry.permission_type),
    host = entry.host,
  }
end

return acl
