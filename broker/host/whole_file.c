#include "broker/host/whole_file.h"

#include <errno.h>
#include <stdio.h>

enum { MAX_FILE_BYTES = 1 << 20 };

int whole_file_read(const char *path, struct buffer *contents) {
  FILE *file = fopen(path, "rbe");
  if (!file)
    return errno;
  contents->size = fread(buffer_reserve(contents, MAX_FILE_BYTES + 1), 1, MAX_FILE_BYTES + 1, file);
  int cause = ferror(file) ? errno : 0;
  (void)fclose(file);
  return contents->size > MAX_FILE_BYTES ? EFBIG : cause;
}
