/* A host name or IP address with a port, held by value. */
#pragma once

#include "broker/base/util.h"

struct address {
  char host[256];
  uint16_t port;
};

/* Reads "host:port", "[v6]:port" or ":port". */
bool address_parse(const char *text, struct address *address);

struct ip_text {
  char text[46];
};

/* One spelling for each IPv6 address, and IPv4's for those that only wrap one. False for other
 * text, IPv4 addresses too. */
bool ipv6_normalize(const char *host, struct ip_text *normal);

/* Fails if the host is too long or the port out of range. */
bool address_set(struct address *address, const char *host, int32_t port);
bool address_equal(const struct address *a, const struct address *b);
