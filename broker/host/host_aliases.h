/* host.aliases: addresses for host names, which take the place of the name service. */
#pragma once

#include "broker/base/properties.h"

/* Reads "NAME=ADDRESS,...", in which "*=" keeps all other names from being looked up. `text` may
 * be NULL. The caller frees `aliases` even after an error. */
error_code host_aliases_parse(struct properties *aliases, const char *text, struct error *error);

/* The address for a name that has one, NULL if the name is not to be looked up, or else `host`. */
const char *host_aliases_apply(const struct properties *aliases, const char *host);
