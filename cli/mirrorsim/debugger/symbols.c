#include "cli/mirrorsim/debugger/symbols.h"

#include <elfutils/libdwfl.h>
#include <unistd.h>

/* Only what the program itself holds: the usual search would ask servers on the network too. */
static int find_no_debug_file(Dwfl_Module *module, void **user, const char *name, Dwarf_Addr base,
                              const char *file, const char *link, GElf_Word crc, char **found) {
  return -1;
}

/* NULL if the program cannot be read. It lasts as long as the process. */
static Dwfl *own_modules(void) {
  static const Dwfl_Callbacks CALLBACKS = {.find_elf = dwfl_linux_proc_find_elf,
                                           .find_debuginfo = find_no_debug_file};
  static Dwfl *modules;
  if (!modules && (modules = dwfl_begin(&CALLBACKS))) {
    dwfl_linux_proc_report(modules, getpid());
    dwfl_report_end(modules, NULL, NULL);
  }
  return modules;
}

/* The last folder and the name. */
static const char *short_path(const char *path) {
  const char *start = path + strlen(path);
  for (int slashes = 0; start > path && (start[-1] != '/' || ++slashes < 2);)
    start--;
  return start;
}

void symbol_describe(any_function function, struct buffer *text) {
  Dwarf_Addr address = (uintptr_t)function, bias;
  Dwfl_Module *module = own_modules() ? dwfl_addrmodule(own_modules(), address) : NULL;
  const char *name = module ? dwfl_module_addrname(module, address) : NULL;
  if (!name)
    return;
  buffer_printf(text, ": %s()", name);
  Dwarf_Die *unit = dwfl_module_addrdie(module, address, &bias);
  if (unit && dwarf_diename(unit))
    buffer_printf(text, " in %s", short_path(dwarf_diename(unit)));
}
