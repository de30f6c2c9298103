-- Authentication, and SCRAM's users.
local api, data = ...

api "SaslHandshake" {
  key = 17, versions = "0-1",
  request = [[
    mechanism string
  ]],
  response = [[
    error_code i16
    mechanisms []string
  ]],
}

api "SaslAuthenticate" {
  key = 36, versions = "0-2", flexible = 2,
  request = [[
    auth_bytes bytes
  ]],
  response = [[
    error_code i16
    error_message string?
    auth_bytes bytes
    session_lifetime_ms i64 1+
  ]],
}

api "DescribeUserScramCredentials" {
  key = 50, versions = "0", flexible = 0,
  request = [[
    users []user?
      name string
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    results []result
      user string
      error_code i16
      error_message string?
      credential_infos []info
        mechanism i8
        iterations i32
  ]],
}

api "AlterUserScramCredentials" {
  key = 51, versions = "0", flexible = 0,
  request = [[
    deletions []deletion
      name string
      mechanism i8
    upsertions []upsertion
      name string
      mechanism i8
      iterations i32
      salt bytes
      salted_password bytes
  ]],
  response = [[
    throttle_time_ms i32
    results []result
      name string -- Kafka's User, named as in the request
      error_code i16
      error_message string?
  ]],
}

-- A record of the metadata log. No iterations remove the credential.
data "ScramCredentialRecord" {
  versions = "0", flexible = 0,
  fields = [[
    name string
    mechanism i8
    iterations i32
    salt bytes
    stored_key bytes
    server_key bytes
  ]],
}
