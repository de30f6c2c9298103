#include "broker/host/properties_file.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_FILE_BYTES = 1 << 20 };

/* Returns 0 or an errno. */
static int read_whole(const char *path, struct buffer *contents) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return errno;
  contents->size = fread(buffer_reserve(contents, MAX_FILE_BYTES + 1), 1, MAX_FILE_BYTES + 1, file);
  int cause = ferror(file) ? errno : 0;
  (void)fclose(file);
  return contents->size > MAX_FILE_BYTES ? EFBIG : cause;
}

error_code properties_file_load(struct properties *properties, const char *path,
                                struct error *error) {
  struct buffer contents = {0};
  struct error problem;
  error_code code = ERR_NONE;
  int cause = read_whole(path, &contents);
  if (cause != 0)
    code = error_set(error, ERR_INVALID_CONFIG, "cannot read %s: %s", path, strerror(cause));
  else if (properties_parse(properties, buffer_bytes(&contents), &problem) != ERR_NONE)
    code = error_set(error, problem.code, "%s: %s", path, problem.message);
  buffer_free(&contents);
  return code;
}
