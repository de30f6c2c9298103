#include "broker/host/folder_lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

static int lock_file(const char *path) {
  int descriptor = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  struct flock whole_file = {.l_type = F_WRLCK, .l_whence = SEEK_SET};
  if (descriptor < 0 || fcntl(descriptor, F_OFD_SETLK, &whole_file) == 0)
    return descriptor;
  int cause = errno;
  close(descriptor);
  errno = cause;
  return -1;
}

int folder_lock(struct env *env, const char *folder, struct error *error) {
  if (env_make_directory(env, folder) != ERR_NONE) {
    error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot create the data folder %s: %s", folder,
              env_file_error(env));
    return -1;
  }
  char *path = text_format("%s/.lock", folder);
  int descriptor = lock_file(path);
  if (descriptor < 0)
    error_set(error, ERR_KAFKA_STORAGE_ERROR, "cannot lock the data folder %s: %s", folder,
              errno == EAGAIN ? "another broker is using it" : strerror(errno));
  free(path);
  return descriptor;
}
