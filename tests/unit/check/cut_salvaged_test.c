#include "tests/unit/check/rig.h"

#include "broker/log/salvage_note.h"
#include "sim/check/cut_salvaged.h"

/* A takes a write after B's stop, and a failback cuts it. */
static struct rig_batch cut_a_write(struct rig *rig) {
  rig_start_mirror(rig);
  rig_stop_mirror(&rig->b);
  struct rig_batch written = rig_write(&rig->a);
  rig_begin_alignment(&rig->a, &rig->b);
  rig_cut(&rig->a, 0);
  rig_expect_clean(rig);
  return written;
}

static void export(struct rig *rig, const struct rig_batch *batch, int times, int standing) {
  struct salvage_key key = {rig->a.topic, rig->a.id, .cut_epoch = rig->a.epoch};
  struct salvage_export *export =
      salvage_export_begin(rig->checks, rig->a.cluster, rig->mirror->name);
  for (int i = 0; i < times; i++)
    salvage_export_add(export, &key, batch->bytes, standing);
  salvage_export_end(export);
}

static void a_cut_that_keeps_nothing_fires_at_the_end(void **state) {
  struct rig *rig = *state;
  cut_a_write(rig);
  checks_finish(rig->checks, 0);
  rig_expect_violation(rig, "cut-salvaged",
                       "offsets 0 to 1 (epoch 0), and the salvage on the disks");
}

static void an_export_must_have_the_batch(void **state) {
  struct rig *rig = *state;
  struct rig_batch batch = cut_a_write(rig);
  export(rig, &batch, 1, SALVAGE_PLAIN);
  rig_expect_clean(rig);
  export(rig, &batch, 0, SALVAGE_PLAIN);
  rig_expect_violation(rig, "cut-salvaged", "the export lacks them");
}

static void an_export_must_not_repeat_it(void **state) {
  struct rig *rig = *state;
  struct rig_batch batch = cut_a_write(rig);
  export(rig, &batch, 2, SALVAGE_PLAIN);
  rig_expect_violation(rig, "cut-salvaged", "goes back to offset 0");
}

static void an_export_must_not_call_it_aborted(void **state) {
  struct rig *rig = *state;
  struct rig_batch batch = cut_a_write(rig);
  export(rig, &batch, 1, SALVAGE_ABORTED);
  rig_expect_violation(rig, "cut-salvaged", "another outcome");
}

int main(void) {
  const struct CMUnitTest tests[] = {
      RIG_TEST(a_cut_that_keeps_nothing_fires_at_the_end),
      RIG_TEST(an_export_must_have_the_batch),
      RIG_TEST(an_export_must_not_repeat_it),
      RIG_TEST(an_export_must_not_call_it_aborted),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
