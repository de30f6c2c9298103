#include "broker/quorum/data_folder.h"

#include "broker/log/small_file.h"
#include "sim/world/node.h"
#include "tests/unit/test.h"

struct fixture {
  struct world *world;
  struct sim_node *node;
  struct broker_config config;
  struct data_folder *folder;
  struct error error;
};

static int set_up(void **state) {
  struct fixture *fixture = *state = NEW(struct fixture);
  fixture->world = world_create(&(struct world_options){.seed = 1});
  fixture->node = sim_node_create(fixture->world, &(struct sim_node_spec){.name = "node"});
  fixture->config = (struct broker_config){.node_id = 7, .data_directory = SIM_DATA_DIRECTORY "/a"};
  sim_node_start(fixture->node);
  return 0;
}

static int tear_down(void **state) {
  struct fixture *fixture = *state;
  data_folder_free(fixture->folder);
  world_free(fixture->world);
  free(fixture);
  return 0;
}

static struct data_folder *open_after_power_loss(struct fixture *fixture) {
  data_folder_free(fixture->folder);
  sim_node_cut_power(fixture->node);
  sim_node_start(fixture->node);
  fixture->folder = data_folder_open(fixture->node->env, &fixture->config, &fixture->error);
  return fixture->folder;
}

static void assert_refused(struct fixture *fixture, const char *name, const char *contents,
                           const char *phrase) {
  fixture->config.data_directory = SIM_DATA_DIRECTORY;
  assert_int_equal(small_file_replace_now(fixture->node->env, SIM_DATA_DIRECTORY, name,
                                          bytes_of_text(contents), NULL),
                   ERR_NONE);
  assert_null(open_after_power_loss(fixture));
  assert_non_null(strstr(fixture->error.message, phrase));
}

static void a_missing_folder_is_formatted_and_learns_its_cluster(void **state) {
  struct fixture *fixture = *state;
  assert_null(data_folder_cluster_id(open_after_power_loss(fixture)));
  data_folder_join_cluster(fixture->folder, "the-cluster");
  world_run_for(fixture->world, SECOND_US);
  assert_string_equal(data_folder_cluster_id(open_after_power_loss(fixture)), "the-cluster");
}

static void a_clean_shutdown_vouches_for_one_start(void **state) {
  struct fixture *fixture = *state;
  assert_false(data_folder_was_clean(open_after_power_loss(fixture)));
  assert_int_equal(data_folder_note_clean_shutdown(fixture->folder, 42, NULL), ERR_NONE);
  assert_int_equal(data_folder_previous_epoch(open_after_power_loss(fixture)), 42);
  assert_false(data_folder_was_clean(open_after_power_loss(fixture)));
}

static void the_data_of_others_is_refused(void **state) {
  struct fixture *fixture = *state;
  assert_refused(fixture, "thesis.tex", "", "holds thesis.tex but no meta.properties");
  assert_refused(fixture, "meta.properties", "version=1\nnode.id=7\n",
                 "not written by this broker");
  assert_refused(fixture, "meta.properties", "format.version=2\n", "format version 2");
  assert_refused(fixture, "meta.properties", "format.version=1\nnode.id=8\n", "belongs to node 8");
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void) {
  const struct CMUnitTest tests[] = {
      TEST(a_missing_folder_is_formatted_and_learns_its_cluster),
      TEST(a_clean_shutdown_vouches_for_one_start),
      TEST(the_data_of_others_is_refused),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
