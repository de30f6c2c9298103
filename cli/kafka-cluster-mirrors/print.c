#include "cli/kafka-cluster-mirrors/print.h"

#include "broker/base/buffer.h"

enum { MAX_COLUMNS = 8 };

static void write_line(FILE *stream, struct buffer *line) {
  while (line->size > 0 && line->data[line->size - 1] == ' ')
    line->size--;
  for (size_t i = 0; i < line->size; i++)
    if (line->data[i] < ' ' || line->data[i] == 0x7F)
      line->data[i] = '?';
  fprintf(stream, "%s\n", buffer_text(line));
  fflush(stream);
  buffer_free(line);
}

void print_line(FILE *stream, const char *format, ...) {
  struct buffer line = {0};
  va_list arguments;
  va_start(arguments, format);
  buffer_vprintf(&line, format, arguments);
  va_end(arguments);
  write_line(stream, &line);
}

void print_error(const char *topic, error_code code, const char *message) {
  struct buffer line = {0};
  buffer_printf(&line, "Error:");
  if (topic)
    buffer_printf(&line, " topic %s:", topic);
  if (message && *message)
    buffer_printf(&line, " %s", message);
  if (code != ERR_NONE)
    buffer_printf(&line, " (%s)", error_name(code));
  write_line(stderr, &line);
}

static const char *advice_for(error_code code) {
  switch (code) {
  case ERR_NETWORK_EXCEPTION:
    return "Check that --bootstrap-server names a running broker of the destination cluster, "
           "and that --command-config has its listener's security.protocol.";
  case ERR_SASL_AUTHENTICATION_FAILED:
  case ERR_UNSUPPORTED_SASL_MECHANISM:
  case ERR_ILLEGAL_SASL_STATE:
    return "Check security.protocol, sasl.mechanism and sasl.jaas.config in --command-config.";
  case ERR_UNSUPPORTED_VERSION:
    return "That server cannot mirror. Give --bootstrap-server a broker listener of the "
           "destination cluster, which must run mirror-broker.";
  case ERR_REQUEST_TIMED_OUT:
    return "The work may still finish. Look with --describe, or repeat the command with a longer "
           "--timeout-ms.";
  case ERR_CLUSTER_MIRROR_ALREADY_EXISTS:
    return "Choose another name, or use that mirror with --start. --list shows its source.";
  case ERR_UNKNOWN_CLUSTER_MIRROR:
    return "--list shows this cluster's mirrors, and --create defines one.";
  case ERR_MIRROR_SOURCE_NOT_AVAILABLE:
    return "Check that the destination's brokers can reach the mirror's bootstrap.servers.";
  case ERR_TOPIC_ALREADY_IN_CLUSTER_MIRROR:
    return "A topic has one source at a time: --stop it in the other mirror, or --exclude it.";
  case ERR_TOPIC_NOT_IN_CLUSTER_MIRROR:
  case ERR_INVALID_CLUSTER_MIRROR_STATE:
    return "--describe shows the mirror's topics and their states.";
  case ERR_TOPIC_ALREADY_EXISTS:
  case ERR_INCONSISTENT_TOPIC_ID:
    return "An unrelated topic has that name here: delete it, or leave it out with --exclude.";
  default:
    return error_is_retriable(code) ? "The cluster is not ready. Repeat the command." : NULL;
  }
}

void print_advice(error_code code) {
  const char *advice = advice_for(code);
  if (advice)
    print_line(stderr, "%s", advice);
}

void print_failure(error_code code, const char *message) {
  print_error(NULL, code, message);
  print_advice(code);
}

void print_row(const struct column *columns, const char *const *cells) {
  struct buffer line = {0};
  for (size_t i = 0; columns[i].title; i++)
    buffer_printf(&line, "%-*s ", columns[i].width, cells[i] && *cells[i] ? cells[i] : "-");
  write_line(stdout, &line);
}

void print_titles(const struct column *columns) {
  const char *titles[MAX_COLUMNS] = {0};
  for (size_t i = 0; i < MAX_COLUMNS && columns[i].title; i++)
    titles[i] = columns[i].title;
  print_row(columns, titles);
}
