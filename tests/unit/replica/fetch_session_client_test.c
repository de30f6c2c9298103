#include "tests/unit/test.h"

#include "broker/replica/fetch_session_client.h"

struct fixture {
  struct fetch_session_client *session;
  struct fetch_item items[3];
  struct fetch_request request;
};

static const struct fetch_response ACCEPTED = {.session_id = 77};

/* Three partitions of one topic, which the broker knows. */
static int open_session(void **state) {
  struct fixture *f = *state = NEW(struct fixture);
  f->session = fetch_session_client_new();
  for (int32_t i = 0; i < 3; i++) {
    f->items[i] = (struct fetch_item){.topic = "t", .topic_id = {{1}}, .partition = i};
    fetch_session_client_add(f->session, &f->items[i]);
  }
  fetch_session_client_prepare(f->session, &f->request);
  assert_int_equal(f->request.session_epoch, 0);
  assert_int_equal(f->request.topics[0].partitions_count, 3);
  assert_true(fetch_session_client_accept(f->session, &ACCEPTED));
  return 0;
}

static int close_session(void **state) {
  fetch_session_client_free(((struct fixture *)*state)->session);
  free(*state);
  return 0;
}

static void only_changes_are_sent(void **state) {
  struct fixture *f = *state;
  f->items[1].offset = 9;
  fetch_session_client_changed(&f->items[1]);
  fetch_session_client_remove(&f->items[2]);
  fetch_session_client_prepare(f->session, &f->request);
  assert_int_equal(f->request.session_id, 77);
  assert_int_equal(f->request.session_epoch, 1);
  assert_int_equal(f->request.topics[0].partitions_count, 1);
  assert_int_equal(f->request.topics[0].partitions[0].fetch_offset, 9);
  assert_int_equal(f->request.forgotten_topics_data_count, 1);
  assert_int_equal(f->request.forgotten_topics_data[0].partitions[0], 2);
}

static void a_partition_that_came_back_is_not_forgotten(void **state) {
  struct fixture *f = *state;
  fetch_session_client_remove(&f->items[0]);
  fetch_session_client_add(f->session, &f->items[0]);
  fetch_session_client_prepare(f->session, &f->request);
  assert_int_equal(f->request.topics_count, 1);
  assert_int_equal(f->request.forgotten_topics_data_count, 0);
}

static void answers_to_an_earlier_position_are_dropped(void **state) {
  struct fixture *f = *state;
  const struct fetch_response_topic by_id = {.topic = "", .topic_id = {{1}}};
  const struct fetch_response_topic by_name = {.topic = "t"};
  fetch_session_client_prepare(f->session, &f->request);
  fetch_session_client_changed(&f->items[0]);
  fetch_session_client_remove(&f->items[1]);
  assert_null(fetch_session_client_find(f->session, &by_id, 0));
  assert_null(fetch_session_client_find(f->session, &by_id, 1));
  assert_ptr_equal(fetch_session_client_find(f->session, &by_id, 2), &f->items[2]);
  assert_ptr_equal(fetch_session_client_find(f->session, &by_name, 2), &f->items[2]);
}

static void a_failure_leads_to_a_full_request(void **state) {
  struct fixture *f = *state;
  fetch_session_client_prepare(f->session, &f->request);
  assert_false(fetch_session_client_accept(f->session, NULL));
  fetch_session_client_prepare(f->session, &f->request);
  assert_int_equal(f->request.session_id, 77); /* so that the broker can close the old session */
  assert_int_equal(f->request.session_epoch, 0);
  assert_int_equal(f->request.topics[0].partitions_count, 3);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test_setup_teardown(only_changes_are_sent, open_session, close_session),
      cmocka_unit_test_setup_teardown(a_partition_that_came_back_is_not_forgotten, open_session,
                                      close_session),
      cmocka_unit_test_setup_teardown(answers_to_an_earlier_position_are_dropped, open_session,
                                      close_session),
      cmocka_unit_test_setup_teardown(a_failure_leads_to_a_full_request, open_session,
                                      close_session),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
