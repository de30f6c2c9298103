#include "reports/applications.h"

#include "reports/wording.h"
#include "sim/check/real_applications.h"

/* What only receipts can tell is null without them. */
static json_t *json_if_known(const struct real_account *account, int64_t count) {
  return account->has_receipts ? json_integer(count) : json_null();
}

static json_t *json_of_account(const struct real_account *account) {
  const struct measures *measures = &account->measures;
  return json_pack("{s:o, s:I, s:I, s:I, s:I, s:I, s:o, s:I, s:o, s:f, s:f, s:b}", "name",
                   json_of_text(account->name), "acked", (json_int_t)measures->acked, "lost",
                   (json_int_t)measures->lost, "torn_transactions",
                   (json_int_t)measures->torn_transactions, "fetched", (json_int_t)account->fetched,
                   "refetched", (json_int_t)account->refetched, "processed",
                   json_if_known(account, account->processed), "reprocessed",
                   (json_int_t)measures->reprocessed, "skipped",
                   json_if_known(account, measures->skipped), "rpo_seconds", measures->rpo_seconds,
                   "rto_seconds", measures->rto_seconds, "stranded", account->is_stranded);
}

void applications_add_to(json_t *result, const struct checks *checks) {
  if (checks_application_count(checks) == 0)
    return;
  json_t *applications = json_array();
  for (size_t i = 0; i < checks_application_count(checks); i++) {
    const struct real_application *application = checks_application(checks, i);
    struct real_account account = real_application_account(application, NULL);
    json_array_append_new(applications, json_of_account(&account));
    struct text_list warnings = real_application_warnings(application);
    for (size_t j = 0; j < warnings.count; j++)
      json_array_append_new(json_object_get(result, "warnings"), json_of_text(warnings.items[j]));
    text_list_free(&warnings);
  }
  json_object_set_new(result, "applications", applications);
}

static struct phrase count_at(const json_t *application, const char *key) {
  double count = json_number_at(application, key);
  return count > 0 ? phrase_of_count(count) : (struct phrase){"none"};
}

static struct phrase records_at(const json_t *application, const char *key) {
  return phrase_of_many(json_number_at(application, key), "record");
}

static void describe_writes(const json_t *application, struct buffer *text) {
  if (json_number_at(application, "acked") == 0)
    return;
  buffer_printf(text, " Wrote %s and lost %s", records_at(application, "acked").text,
                count_at(application, "lost").text);
  if (json_number_at(application, "rpo_seconds") > 0)
    buffer_printf(text, " (RPO %s)",
                  phrase_of_seconds(json_number_at(application, "rpo_seconds")).text);
  if (json_number_at(application, "torn_transactions") > 0)
    buffer_printf(
        text, ", with %s",
        phrase_of_many(json_number_at(application, "torn_transactions"), "torn transaction").text);
  buffer_printf(text, ".");
}

static void describe_reads(const json_t *application, struct buffer *text) {
  if (!json_is_null(json_object_get(application, "processed")))
    buffer_printf(text, " Processed %s, repeated %s and skipped %s.",
                  records_at(application, "processed").text,
                  count_at(application, "reprocessed").text, count_at(application, "skipped").text);
  else if (json_number_at(application, "fetched") > 0)
    buffer_printf(text, " Fetched %s, %s of them again; without receipts, skips cannot be seen.",
                  records_at(application, "fetched").text, count_at(application, "refetched").text);
}

char *sentence_of_application(const json_t *application) {
  struct buffer text = {0};
  describe_writes(application, &text);
  describe_reads(application, &text);
  if (text.size == 0)
    buffer_printf(&text, " No write of it was acknowledged, and it fetched no record.");
  struct phrase outage = phrase_of_seconds(json_number_at(application, "rto_seconds"));
  if (json_is_true(json_object_get(application, "stranded")))
    buffer_printf(&text, " Had not followed the failover %s after its last success.", outage.text);
  else if (json_number_at(application, "rto_seconds") > 0)
    buffer_printf(&text, " Took %s to go on at another cluster.", outage.text);
  buffer_consume(&text, 1);
  return buffer_text(&text);
}
