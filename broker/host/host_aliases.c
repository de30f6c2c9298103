#include "broker/host/host_aliases.h"

#include <arpa/inet.h>

#include "broker/base/text.h"

static const char ALL_OTHERS[] = "*";

static bool is_address(const char *text) {
  struct in6_addr address;
  return inet_pton(AF_INET, text, &address) == 1 || inet_pton(AF_INET6, text, &address) == 1;
}

/* Cuts the pair in two. */
static error_code add_pair(struct properties *aliases, char *pair, struct error *error) {
  char *equals = strchr(pair, '=');
  bool is_of_all_others = equals == pair + 1 && *pair == *ALL_OTHERS;
  if (!equals || equals == pair || (is_of_all_others ? equals[1] != '\0' : !is_address(equals + 1)))
    return error_set(error, ERR_INVALID_CONFIG,
                     "host.aliases takes NAME=IP-ADDRESS pairs and \"*=\", not \"%s\"", pair);
  *equals = '\0';
  properties_set(aliases, pair, equals + 1);
  return ERR_NONE;
}

error_code host_aliases_parse(struct properties *aliases, const char *text, struct error *error) {
  struct text_list pairs = text_split(text, ',');
  error_code code = ERR_NONE;
  for (size_t i = 0; i < pairs.count && !code; i++)
    code = add_pair(aliases, pairs.items[i], error);
  text_list_free(&pairs);
  return code;
}

const char *host_aliases_apply(const struct properties *aliases, const char *host) {
  const char *address = properties_get(aliases, host);
  if (address)
    return *address ? address : NULL;
  return *host && !is_address(host) && properties_get(aliases, ALL_OTHERS) ? NULL : host;
}
