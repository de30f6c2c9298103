#include "lua/source.h"

#include <errno.h>
#include <stdio.h>
#include <sys/stat.h>

#include "broker/base/text.h"
#include "lua/embedded.h"

static const char NAME_CHARACTERS[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-.";

static const char NO_SUCH_MODULE[] = "there is no such file below the scenario's folder";

/* Returns NULL, or why it failed. */
static const char *read_file(const char *path, struct buffer *text) {
  FILE *file = fopen(path, "rb");
  if (!file)
    return strerror(errno);
  enum { STEP_BYTES = 16 << 10 };
  while (!feof(file) && !ferror(file) && text->size <= SCENARIO_MAX_FILE_BYTES)
    text->size += fread(buffer_reserve(text, STEP_BYTES), 1, STEP_BYTES, file);
  const char *failure = ferror(file) ? strerror(errno) : NULL;
  (void)fclose(file);
  return text->size > SCENARIO_MAX_FILE_BYTES ? "it is larger than 4 MiB" : failure;
}

struct scenario_source *scenario_source_of(const char *name, struct bytes text) {
  struct scenario_source *source = NEW(struct scenario_source);
  source->name = text_copy(name);
  buffer_put(&source->text, text.data, text.size);
  return source;
}

struct scenario_source *scenario_source_read(const char *path, struct error *error) {
  const char *slash = strrchr(path, '/');
  struct scenario_source *source = scenario_source_of(slash ? slash + 1 : path, (struct bytes){0});
  source->folder = slash ? text_copy_n(path, (size_t)(slash + 1 - path)) : text_copy(".");
  const char *failure = read_file(path, &source->text);
  if (!failure)
    return source;
  error_set(error, ERR_FILE_NOT_FOUND, "cannot read %s: %s", path, failure);
  scenario_source_free(source);
  return NULL;
}

struct scenario_source *scenario_source_random(void) {
  struct scenario_source *source = scenario_source_of("random.lua", embedded_random_scenario);
  for (const struct embedded_module *module = embedded_random_modules; module->name; module++)
    scenario_source_add_module(source, module->name, module->text);
  return source;
}

void scenario_source_add_module(struct scenario_source *source, const char *name,
                                struct bytes text) {
  struct scenario_module module = {.name = text_copy(name)};
  buffer_put(&module.text, text.data, text.size);
  *VECTOR_PUSH(&source->modules) = module;
}

void scenario_source_free(struct scenario_source *source) {
  if (!source)
    return;
  for (size_t i = 0; i < source->modules.count; i++) {
    free(source->modules.items[i].name);
    buffer_free(&source->modules.items[i].text);
  }
  free(source->modules.items);
  buffer_free(&source->text);
  free(source->folder);
  free(source->name);
  free(source);
}

static bool is_module_name(const char *name) {
  return name[0] && name[0] != '.' && !name[strspn(name, NAME_CHARACTERS)] && !strstr(name, "..") &&
         !text_ends_with(name, ".");
}

/* Both are real paths, so no symbolic link leads out of the folder. */
static bool is_file_below(const char *path, const char *folder) {
  struct stat status;
  bool is_below =
      text_equal(folder, "/") || (text_starts_with(path, folder) && path[strlen(folder)] == '/');
  return is_below && stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Returns NULL, or why it failed. */
static const char *read_module(const char *folder, const char *name, struct buffer *text) {
  char *path = text_format("%s/%s.lua", folder, name);
  for (char *at = path + strlen(folder); at < path + strlen(path) - strlen(".lua"); at++)
    if (*at == '.')
      *at = '/';
  char *real_folder = realpath(folder, NULL);
  char *real_path = realpath(path, NULL);
  const char *failure = real_folder && real_path && is_file_below(real_path, real_folder)
                            ? read_file(real_path, text)
                            : NO_SUCH_MODULE;
  free(real_path);
  free(real_folder);
  free(path);
  return failure;
}

/* Folders of scenarios can share the lib/ that stands beside them, and nothing else up there. */
static const char *read_own_or_shared(const char *folder, const char *name, struct buffer *text) {
  const char *failure = read_module(folder, name, text);
  if (failure != NO_SUCH_MODULE || !text_starts_with(name, "lib."))
    return failure;
  char *shared = text_format("%s/../lib", folder);
  failure = read_module(shared, name + strlen("lib."), text);
  free(shared);
  return failure;
}

const struct scenario_module *scenario_source_module(struct scenario_source *source,
                                                     const char *name, struct error *error) {
  for (size_t i = 0; i < source->modules.count; i++)
    if (text_equal(source->modules.items[i].name, name))
      return &source->modules.items[i];

  struct buffer text = {0};
  const char *failure = !is_module_name(name) ? "write a name such as 'lib.setup' for lib/setup.lua"
                        : !source->folder     ? "it does not come with this scenario"
                                              : read_own_or_shared(source->folder, name, &text);
  if (failure)
    error_set(error, ERR_FILE_NOT_FOUND, "cannot load module '%s': %s", name, failure);
  else
    scenario_source_add_module(source, name, buffer_bytes(&text));
  buffer_free(&text);
  return failure ? NULL : &source->modules.items[source->modules.count - 1];
}
