#include "broker/base/text.h"
#include "broker/metadata/snapshot.h"
#include "broker/wire/messages/access.h"
#include "tests/unit/test.h"

static const char *const TOPICS[] = {"a", "b", "c"};
static const char *const MIRRORS[] = {"east", "west"};

static struct uuid id_of(int64_t number) {
  return (struct uuid){{(uint8_t)(number + 1)}};
}

/* Through the encoding, as in the log. */
static error_code apply(struct image *image, const struct wire_type *type, const void *body,
                        struct image_changes *changes) {
  struct buffer value = {0};
  struct arena arena = {0};
  struct metadata_record record;
  metadata_record_encode((struct metadata_record){type, body}, &value);
  assert_int_equal(metadata_record_decode(buffer_bytes(&value), &arena, &record, NULL), ERR_NONE);
  error_code result = image_apply(image, record, changes, NULL);
  arena_free(&arena);
  buffer_free(&value);
  return result;
}

/* Each field gets a random value, but for those that must name something. */
static void *random_record(const struct wire_type *type, uint64_t *seed, struct arena *arena);

static void fill_value(const struct wire_field *field, uint8_t *value, int32_t place,
                       uint64_t *seed, struct arena *arena) {
  int64_t number = test_between(seed, 0, 2);
  const char *text = strstr(field->name, "mirror") ? MIRRORS[number % 2] : TOPICS[number];
  struct uuid id = id_of(number);
  if (field->kind == WIRE_STRUCT) {
    memcpy(value, random_record(field->type, seed, arena), field->item_size);
  } else if (field->kind == WIRE_STRING) {
    if (field->nullable_from == 0 && test_between(seed, 0, 3) == 0)
      text = NULL;
    memcpy(value, &text, sizeof text);
  } else if (field->kind == WIRE_UUID) {
    memcpy(value, &id, sizeof id);
  } else {
    number = field->kind == WIRE_BOOL ? number % 2 : number + place * 3;
    memcpy(value, &number, field->item_size);
  }
}

static void *random_record(const struct wire_type *type, uint64_t *seed, struct arena *arena) {
  void *record = wire_new(arena, type, 1);
  for (size_t i = 0; i < type->field_count; i++) {
    const struct wire_field *field = &type->fields[i];
    if (field->is_array) {
      int32_t count = (int32_t)test_between(seed, 0, 3);
      wire_field_set_items(
          field, record,
          (struct wire_items){arena_zeroed(arena, (size_t)count * field->item_size), count});
    }
    struct wire_items items = wire_field_items(field, record);
    for (int32_t j = 0; j < items.count; j++)
      fill_value(field, items.first + (size_t)j * field->item_size, j, seed, arena);
  }
  return record;
}

static void build_random_image(struct image *image, uint64_t *seed) {
  const struct wire_type *const types[] = {
      &cluster_record_type,
      &producer_ids_record_type,
      &broker_record_type,
      &topic_record_type,
      &topic_record_type,
      &remove_topic_record_type,
      &partition_record_type,
      &partition_record_type,
      &config_record_type,
      &copied_config_record_type,
      &acl_record_type,
      &mirror_acl_record_type,
      &mirror_record_type,
      &mirror_partition_record_type,
      &mirror_topic_state_change_record_type,
      &mirror_holds_record_type,
  };
  struct arena arena = {0};
  for (int i = 0; i < 150; i++) {
    const struct wire_type *type = types[test_between(seed, 0, COUNT_OF(types) - 1)];
    void *record = random_record(type, seed, &arena);
    if (type == &config_record_type)
      ((struct config_record *)record)->resource_type = i % 2 ? RESOURCE_TOPIC : RESOURCE_MIRROR;
    struct acl acl = {ACL_TOPIC, TOPICS[i % 3], ACL_LITERAL, "User:a", "*", ACL_READ, ACL_ALLOW};
    if (type == &acl_record_type)
      ((struct acl_record *)record)->acl = acl;
    if (type == &mirror_acl_record_type)
      ((struct mirror_acl_record *)record)->acl = acl;
    apply(image, type, record, NULL);
  }
  arena_free(&arena);
}

static void assert_same_properties(const struct properties *a, const struct properties *b) {
  assert_int_equal(a->count, b->count);
  for (size_t i = 0; i < a->count; i++)
    assert_string_equal(a->items[i].value, properties_get(b, a->items[i].key));
}

static void assert_same_partition(const struct image_partition *a,
                                  const struct image_partition *b) {
  assert_memory_equal(a, b, offsetof(struct image_partition, last_known_elr));
  assert_true(node_list_same(&a->last_known_elr, &b->last_known_elr));
  assert_true(a->mirror.read_only == b->mirror.read_only && a->mirror.aligned == b->mirror.aligned);
  assert_int_equal(a->mirror.start_epoch, b->mirror.start_epoch);
  assert_int_equal(a->mirror.last_cut_epoch, b->mirror.last_cut_epoch);
  assert_int_equal(a->mirror.cuts.count, b->mirror.cuts.count);
  for (size_t i = 0; i < a->mirror.cuts.count; i++) {
    struct mirror_cut x = a->mirror.cuts.items[i], y = b->mirror.cuts.items[i];
    assert_true(x.leader_epoch == y.leader_epoch && x.offset == y.offset &&
                x.last_epoch == y.last_epoch && x.limits_commits == y.limits_commits);
  }
}

static void assert_same_topic(const struct image_topic *a, const struct image_topic *b) {
  assert_string_equal(a->name, b->name);
  assert_true(text_equal(a->mirror_name, b->mirror_name));
  assert_int_equal(a->mirror_desired, b->mirror_desired);
  assert_true(!a->mirror_name ||
              (a->promotion == b->promotion && a->promotion_sequence == b->promotion_sequence));
  assert_int_equal(a->holds.count, b->holds.count);
  for (size_t i = 0; i < a->holds.count; i++) {
    struct image_hold x = a->holds.items[i], y = b->holds.items[i];
    assert_true(text_equal(x.cluster_id, y.cluster_id) && text_equal(x.mirror_name, y.mirror_name));
    assert_true(x.kind == y.kind && x.sequence == y.sequence && x.is_released == y.is_released);
  }
  assert_same_properties(&a->configs, &b->configs);
  assert_same_properties(&a->copied_configs, &b->copied_configs);
  assert_int_equal(a->partition_count, b->partition_count);
  for (int32_t i = 0; i < a->partition_count; i++)
    assert_same_partition(&a->partitions[i], &b->partitions[i]);
}

static void assert_same_broker(const struct image_broker *a, const struct image_broker *b) {
  assert_true(a->epoch == b->epoch && a->fenced == b->fenced && text_equal(a->rack, b->rack));
  assert_true(uuid_equal(a->incarnation, b->incarnation));
  assert_int_equal(a->endpoints.count, b->endpoints.count);
  for (size_t i = 0; i < a->endpoints.count; i++) {
    assert_string_equal(a->endpoints.items[i].listener_name, b->endpoints.items[i].listener_name);
    assert_true(address_equal(&a->endpoints.items[i].address, &b->endpoints.items[i].address));
  }
}

static void assert_acl_is_in(void *table, const struct acl *acl) {
  assert_true(acl_table_has(table, acl));
}

static void assert_same_acls(const struct acl_table *a, const struct acl_table *b) {
  assert_int_equal(a->count, b->count);
  acl_table_visit(a, NULL, assert_acl_is_in, (void *)b);
}

static void assert_same_image(const struct image *a, const struct image *b) {
  assert_true(text_equal(a->cluster_id, b->cluster_id));
  assert_int_equal(a->next_producer_id, b->next_producer_id);
  assert_same_acls(&a->acls, &b->acls);
  assert_int_equal(HASH_COUNT(a->brokers), HASH_COUNT(b->brokers));
  assert_int_equal(HASH_COUNT(a->topics), HASH_COUNT(b->topics));
  assert_int_equal(HASH_COUNT(a->mirrors), HASH_COUNT(b->mirrors));
  HASH_EACH (struct image_broker, broker, a->brokers) {
    assert_same_broker(broker, image_broker(b, broker->id));
  }
  HASH_EACH (struct image_topic, topic, a->topics) {
    assert_same_topic(topic, image_topic_by_id(b, topic->id));
  }
  HASH_EACH (struct image_mirror, mirror, a->mirrors) {
    const struct image_mirror *other = image_mirror(b, mirror->name);
    assert_true(uuid_equal(mirror->request_id, other->request_id));
    assert_int_equal(mirror->discovers, other->discovers);
    assert_same_properties(&mirror->configs, &other->configs);
    assert_same_acls(&mirror->acls, &other->acls);
  }
}

static void snapshots_and_copies_equal_their_image(void **state) {
  int partitions = 0;
  for (uint64_t run = 0; run < 200; run++) {
    uint64_t seed = run;
    struct image image = {0}, copy = {0}, loaded = {0};
    struct buffer snapshot = {0};
    build_random_image(&image, &seed);
    partitions += image.topics ? image.topics->partition_count : 0;
    image_copy(&copy, &image);
    snapshot_encode(&image, 3, 0, &snapshot);
    assert_int_equal(snapshot_decode(buffer_bytes(&snapshot), &loaded, NULL), ERR_NONE);
    assert_same_image(&image, &copy);
    assert_same_image(&image, &loaded);
    image_free(&image);
    image_free(&copy);
    image_free(&loaded);
    buffer_free(&snapshot);
  }
  assert_true(partitions > 100);
}

static void a_cut_or_changed_snapshot_is_refused(void **state) {
  uint64_t seed = 7;
  struct image image = {0};
  struct buffer snapshot = {0};
  build_random_image(&image, &seed);
  snapshot_encode(&image, 3, 0, &snapshot);
  for (size_t size = 0; size < snapshot.size; size++) {
    image_free(&image);
    assert_int_not_equal(snapshot_decode((struct bytes){snapshot.data, size}, &image, NULL), 0);
  }
  image_free(&image);
  snapshot.data[snapshot.size / 2] ^= 1;
  assert_int_equal(snapshot_decode(buffer_bytes(&snapshot), &image, NULL), ERR_CORRUPT_MESSAGE);
  image_free(&image);
  buffer_free(&snapshot);
}

static void a_large_image_takes_several_batches(void **state) {
  struct image image = {0}, loaded = {0};
  struct buffer snapshot = {0};
  apply(&image, &topic_record_type, &(struct topic_record){"a", id_of(0)}, NULL);
  for (int32_t i = 0; i < 5000; i++)
    apply(&image, &partition_record_type, &(struct partition_record){id_of(0), i, .leader = i},
          NULL);
  snapshot_encode(&image, 1, 0, &snapshot);
  assert_true(snapshot.size > 200000);
  assert_int_equal(snapshot_decode(buffer_bytes(&snapshot), &loaded, NULL), ERR_NONE);
  assert_int_equal(image_partition(image_topic(&loaded, "a"), 4999)->leader, 4999);
  image_free(&image);
  image_free(&loaded);
  buffer_free(&snapshot);
}

static void changes_name_what_was_touched(void **state) {
  struct image image = {0};
  struct image_changes changes = {0};
  apply(&image, &topic_record_type, &(struct topic_record){"a", id_of(0)}, &changes);
  apply(&image, &partition_record_type, &(struct partition_record){.topic_id = id_of(0)}, &changes);
  assert_false(changes.brokers || changes.mirrors);
  assert_int_equal(changes.topics.count, 2);
  assert_int_equal(changes.topics.items[0].partition, WHOLE_TOPIC);
  assert_int_equal(changes.topics.items[1].partition, 0);
  apply(&image, &broker_record_type, &broker_record_default, &changes);
  apply(&image, &mirror_record_type, &(struct mirror_record){.name = "east"}, &changes);
  assert_true(changes.brokers && changes.mirrors);
  free(changes.topics.items);
  image_free(&image);
}

static void a_record_that_does_not_fit_is_refused(void **state) {
  struct image image = {0};
  struct partition_record partition = {.topic_id = id_of(0), .partition_index = 1};
  assert_int_not_equal(apply(&image, &partition_record_type, &partition, NULL), ERR_NONE);
  assert_int_equal(apply(&image, &topic_record_type, &(struct topic_record){"a", id_of(0)}, NULL),
                   0);
  assert_int_not_equal(apply(&image, &partition_record_type, &partition, NULL), ERR_NONE);
  assert_int_not_equal(
      apply(&image, &topic_record_type, &(struct topic_record){"../b", id_of(1)}, NULL), ERR_NONE);
  assert_int_equal(HASH_COUNT(image.topics), 1);
  image_free(&image);
}

static void an_unknown_type_or_version_is_named(void **state) {
  struct arena arena = {0};
  struct metadata_record record;
  struct error error;
  assert_int_equal(
      metadata_record_decode((struct bytes){(uint8_t[]){1, 99, 0}, 3}, &arena, &record, &error),
      ERR_UNSUPPORTED_DATA_FORMAT);
  assert_non_null(strstr(error.message, "type 99"));
  assert_int_equal(
      metadata_record_decode((struct bytes){(uint8_t[]){1, 100, 7}, 3}, &arena, &record, &error),
      ERR_UNSUPPORTED_DATA_FORMAT);
  assert_non_null(strstr(error.message, "version 7"));
  arena_free(&arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(snapshots_and_copies_equal_their_image),
      cmocka_unit_test(a_cut_or_changed_snapshot_is_refused),
      cmocka_unit_test(a_large_image_takes_several_batches),
      cmocka_unit_test(changes_name_what_was_touched),
      cmocka_unit_test(a_record_that_does_not_fit_is_refused),
      cmocka_unit_test(an_unknown_type_or_version_is_named),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
