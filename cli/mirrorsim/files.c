#include "cli/mirrorsim/files.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "broker/base/memory.h"
#include "broker/base/text.h"

char *path_join(const char *folder, const char *name) {
  return text_format("%s%s%s", folder, text_ends_with(folder, "/") ? "" : "/", name);
}

static bool write_whole(const char *path, struct bytes contents) {
  FILE *stream = fopen(path, "wb");
  if (!stream)
    return false;
  bool written = fwrite(contents.data, 1, contents.size, stream) == contents.size;
  return fclose(stream) == 0 && written;
}

error_code file_write(const char *folder, const char *name, struct buffer *contents,
                      struct error *error) {
  char *path = path_join(folder, name);
  char *draft = text_format("%s.%d.tmp", path, (int)getpid());
  error_code code = ERR_NONE;
  if (!write_whole(draft, buffer_bytes(contents)) || rename(draft, path) != 0) {
    code = error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot write %s: %s", path, strerror(errno));
    unlink(draft);
  }
  free(draft);
  free(path);
  buffer_free(contents);
  return code;
}

void run_files_remove(const char *folder) {
  static const char *const NAMES[] = {RESULT_FILE, REPLAY_FILE, REPORT_FILE};
  for (size_t i = 0; i < COUNT_OF(NAMES); i++) {
    char *path = path_join(folder, NAMES[i]);
    unlink(path);
    free(path);
  }
}
