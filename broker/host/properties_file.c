#include "broker/host/properties_file.h"

#include "broker/host/whole_file.h"

error_code properties_file_load(struct properties *properties, const char *path,
                                struct error *error) {
  struct buffer contents = {0};
  struct error problem;
  error_code code = ERR_NONE;
  int cause = whole_file_read(path, &contents);
  if (cause != 0)
    code = error_set(error, ERR_INVALID_CONFIG, "cannot read %s: %s", path, strerror(cause));
  else if (properties_parse(properties, buffer_bytes(&contents), &problem) != ERR_NONE)
    code = error_set(error, problem.code, "%s: %s", path, problem.message);
  buffer_free(&contents);
  return code;
}
