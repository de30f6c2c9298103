#include "reports/annotations.h"

#include <ctype.h>
#include <inttypes.h>

#include "broker/base/text.h"
#include "reports/wording.h"

#define IN_MESSAGE "%\r\n"
#define IN_PROPERTY "%\r\n:,"

static void escape(struct buffer *line, const char *text, const char *special) {
  for (; *text; text++)
    if (strchr(special, *text))
      buffer_printf(line, "%%%02X", (unsigned)*text);
    else
      buffer_put(line, (uint8_t)*text < ' ' || *text == 0x7F ? "?" : text, 1);
}

/* The line is known if the failure's place is in the scenario's own file. */
static void render_place(const char *scenario, const char *place, struct buffer *text) {
  const char *slash = strrchr(scenario, '/');
  char *prefix = text_format("%s:", slash ? slash + 1 : scenario);
  buffer_printf(text, "file=");
  escape(text, scenario, IN_PROPERTY);
  if (text_starts_with(place, prefix))
    buffer_printf(text, ",line=%s", strrchr(place, ':') + 1);
  buffer_printf(text, ",");
  free(prefix);
}

static void render_failure(const char *scenario, const struct failure_group *failure,
                           struct buffer *text) {
  buffer_printf(text, "::error ");
  if (text_ends_with(scenario, ".lua"))
    render_place(scenario, failure->place, text);
  buffer_printf(text, "title=");
  escape(text, failure->checker, IN_PROPERTY);
  buffer_printf(text, " in %zu run%s::", failure->count, failure->count == 1 ? "" : "s");
  escape(text, failure->message, IN_MESSAGE);
  buffer_printf(text, "%%0ASeed %" PRIu64 ": mirrorsim replay failures/%s/replay.json\n",
                failure->seed, failure->name);
}

void annotations_render(const struct summary *summary, const json_t *json, struct buffer *text) {
  for (size_t i = 0; i < summary->failures.count; i++) {
    const struct failure_group *failure = summary->failures.items[i];
    render_failure(summary->scenarios.items[failure->scenario], failure, text);
  }
  const json_t *requirements = json_object_get(json, "requirements");
  for (size_t i = 0; i < json_array_size(requirements); i++) {
    const json_t *requirement = json_array_get(requirements, i);
    if (json_is_true(json_object_get(requirement, "met")))
      continue;
    buffer_printf(text, "::error title=requirement::");
    escape(text, phrase_of_requirement(requirement).text, IN_MESSAGE);
    buffer_printf(text, "\n");
  }
}

/* The runner looks for "::" after a line's white space, and for "##[" anywhere. */
void annotations_defuse(const char *text, struct buffer *defused) {
  bool is_line_blank = true;
  for (; *text; text++) {
    buffer_put(defused, text, 1);
    if ((is_line_blank && text_starts_with(text, "::")) || text_starts_with(text, "##["))
      buffer_put(defused, " ", 1);
    is_line_blank = *text == '\n' || (is_line_blank && !isgraph((uint8_t)*text));
  }
}
