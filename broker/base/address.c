#include "broker/base/address.h"

#include <arpa/inet.h>
#include <string.h>

#include "broker/base/text.h"

static bool set(struct address *address, const char *host, size_t host_size, int64_t port) {
  if (host_size >= sizeof address->host || port < 1 || port > UINT16_MAX)
    return false;
  *address = (struct address){.port = (uint16_t)port};
  memcpy(address->host, host, host_size);
  return true;
}

bool address_parse(const char *text, struct address *address) {
  const char *end = strrchr(text, ':');
  int64_t port;
  if (!end || !text_to_i64(end + 1, &port) || strpbrk(text, "/ "))
    return false;
  if (*text == '[' && end[-1] == ']') {
    text++;
    end--;
  }
  return set(address, text, (size_t)(end - text), port);
}

bool address_set(struct address *address, const char *host, int32_t port) {
  return set(address, host, strlen(host), port);
}

bool address_equal(const struct address *a, const struct address *b) {
  return a->port == b->port && strcmp(a->host, b->host) == 0;
}

bool ipv6_normalize(const char *host, struct ip_text *normal) {
  struct in6_addr address;
  if (!strchr(host, ':') || inet_pton(AF_INET6, host, &address) != 1)
    return false;
  bool is_mapped = IN6_IS_ADDR_V4MAPPED(&address);
  return inet_ntop(is_mapped ? AF_INET : AF_INET6, address.s6_addr + (is_mapped ? 12 : 0),
                   normal->text, sizeof normal->text) != NULL;
}
