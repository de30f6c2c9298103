/* What retention has removed is folded into the ledger, and is judged as it was before. */
#include "broker/log/small_file.h"
#include "sim/check/model.h"
#include "tests/unit/check/rig.h"

enum { BATCHES = 3, END = BATCHES * RIG_RECORDS };

static const struct shadow_replica *replica_on(struct rig *rig, int32_t id) {
  return model_replica_on(model_partition_named(rig->checks, rig->a.cluster, "orders", 0), id);
}

/* The ISR stores a batch a second, and then deletes them all. */
static void write_and_delete(struct rig *rig, struct rig_batch *batches) {
  for (size_t i = 0; i < BATCHES; i++) {
    batches[i] = rig_write(&rig->a);
    rig_wait(rig, 1000);
  }
  checks_note_deletion(rig->checks, rig->a.cluster, "orders", 0, END);
  for (const char *id = rig->a.isr; *id; id++) {
    const struct shadow_replica *replica = replica_on(rig, *id - '0');
    assert_int_equal(small_file_write_unsynced(replica->node->env, SIM_DATA_DIRECTORY "/orders-0",
                                               "00000000000000000006.start", (struct bytes){0},
                                               NULL),
                     ERR_NONE);
    assert_int_equal(replica->batches.folded_count, BATCHES);
    assert_int_equal(replica->batches.rest.count, 0);
  }
  assert_null(rig->checks->archive);
  rig_expect_clean(rig);
}

static void a_deleted_batch_that_is_stored_again_is_a_duplicate(void **state) {
  struct rig *rig = *state;
  struct rig_batch batches[BATCHES];
  write_and_delete(rig, batches);
  rig_replicate(&rig->a, &batches[1]);
  rig_expect_violation(rig, "idempotent-order", "twice, at offsets 2 and 6");
}

static void a_late_delivery_must_be_the_very_batch(void **state) {
  struct rig *rig = *state;
  struct rig_batch batches[BATCHES];
  write_and_delete(rig, batches);
  struct history_client *reader = rig_client(rig, ROLE_CONSUMER, "billing", rig->a.cluster);
  rig_process(reader, &batches[0]);
  rig_process(reader, &batches[0]);
  rig_expect_clean(rig);
  assert_int_equal(rig_measures(rig).reprocessed, RIG_RECORDS);
  batch_set_base_offset(batches[2].bytes, 2);
  rig_process(reader, &batches[2]);
  rig_expect_violation(rig, "replicas-agree", "offsets 2 to 3 (epoch 0) that was never committed");
}

static void a_leader_that_never_had_them_has_lost_them(void **state) {
  struct rig *rig = *state;
  struct rig_batch batches[BATCHES];
  rig_set_isr(&rig->a, "12");
  write_and_delete(rig, batches);
  rig_elect(&rig->a, 3, "3", false);
  rig_expect_violation(rig, "acked-durable", "offsets 0 to 5 were committed");
}

static void their_lawful_loss_is_measured_to_the_batch(void **state) {
  struct rig *rig = *state;
  struct rig_batch batches[BATCHES];
  rig_set_isr(&rig->a, "12");
  write_and_delete(rig, batches);
  rig_elect_uncleanly(&rig->a, 3);
  rig_expect_clean(rig);
  assert_int_equal(rig_measures(rig).lost, END);
  struct measures later =
      checks_measure(rig->checks, &(struct measure_filter){.since_us = SECOND_US});
  assert_int_equal(later.acked, END - RIG_RECORDS);
  assert_int_equal(later.lost, END - RIG_RECORDS);
  assert_float_equal(later.rpo_seconds, 1.0, 1e-6);
}

/* Were they still folded, node 2 would seem to hold whatever the ledger gained in their place. */
static void a_replica_keeps_what_the_ledger_loses(void **state) {
  struct rig *rig = *state;
  struct rig_batch batches[BATCHES];
  rig_set_isr(&rig->a, "12");
  write_and_delete(rig, batches);
  rig_elect_uncleanly(&rig->a, 3);
  rig->a.end = 0;
  rig_write(&rig->a);
  rig_expect_clean(rig);
  rig_enter_epoch(&rig->a, 2);
  rig_set_isr(&rig->a, "23");
  rig_expect_violation(rig, "replicas-agree", "at offset 0 A-2, which is in the ISR");
}

static void a_folded_batch_can_still_go_missing_from_a_disk(void **state) {
  struct rig *rig = *state;
  for (size_t i = 0; i < BATCHES; i++)
    rig_write(&rig->a);
  struct rig_batch uncommitted = rig_send(rig, rig->producer, -1);
  rig_append(&rig->a, "2", &uncommitted, END);
  rig_truncate(&rig->a, "2", END);
  assert_int_equal(replica_on(rig, 2)->batches.folded_count, BATCHES);
  rig_truncate(&rig->a, "2", 2);
  rig_elect(&rig->a, 2, "123", false);
  rig_expect_violation(rig, "acked-durable", "offsets 2 to 5 were committed");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(a_deleted_batch_that_is_stored_again_is_a_duplicate),
      RIG_TEST(a_late_delivery_must_be_the_very_batch),
      RIG_TEST(a_leader_that_never_had_them_has_lost_them),
      RIG_TEST(their_lawful_loss_is_measured_to_the_batch),
      RIG_TEST(a_replica_keeps_what_the_ledger_loses),
      RIG_TEST(a_folded_batch_can_still_go_missing_from_a_disk),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
