#include "broker/host/log_line.h"

#include <strings.h>
#include <time.h>

static const char *const LEVEL_NAMES[] = {
    [LEVEL_TRACE] = "TRACE",  [LEVEL_DEBUG] = "DEBUG", [LEVEL_INFO] = "INFO",
    [LEVEL_WARNING] = "WARN", [LEVEL_ERROR] = "ERROR",
};

bool log_level_parse(const char *text, enum event_level *level) {
  const char *name = strcasecmp(text, "warning") == 0 ? LEVEL_NAMES[LEVEL_WARNING] : text;
  for (size_t i = 0; i < COUNT_OF(LEVEL_NAMES); i++)
    if (strcasecmp(name, LEVEL_NAMES[i]) == 0) {
      *level = (enum event_level)i;
      return true;
    }
  return false;
}

void log_line_begin(struct buffer *line, int64_t wall_ms, enum event_level level) {
  time_t seconds = wall_ms / 1000;
  struct tm calendar;
  char date[32];
  (void)strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &calendar));
  buffer_printf(line, "%s.%03dZ %-5s ", date, (int)(wall_ms % 1000), LEVEL_NAMES[level]);
}

void log_line_write(FILE *log, int64_t wall_ms, const struct event *event) {
  struct buffer line = {0};
  log_line_begin(&line, wall_ms, event_info(event->type)->level);
  event_format(event, &line);
  buffer_put_i8(&line, '\n');
  /* A log that cannot be written is no reason to stop serving. */
  (void)fwrite(line.data, 1, line.size, log);
  (void)fflush(log);
  buffer_free(&line);
}
