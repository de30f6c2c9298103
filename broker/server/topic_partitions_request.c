/* DescribeTopicPartitions (KIP-966): topics in the order of their names, a page at a time. */
#include "broker/base/text.h"
#include "broker/net/access.h"
#include "broker/server/descriptions.h"
#include "broker/wire/messages/administration.h"

/* Kafka's max.request.partition.size.limit. */
enum { MAX_PAGE_PARTITIONS = 2000 };

struct page {
  const struct image *image;
  struct request *request;
  struct describe_topic_partitions_response response;
  struct describe_topic_partitions_response_cursor next;
  int32_t room; /* for partitions */
};

struct names {
  const char **items;
  size_t count;
};

static int compare_names(const void *a, const void *b) {
  return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* Sorted. Without a list in the request, they are all that the principal may know of. */
static struct names names_to_describe(const struct image *image, struct request *request) {
  const struct describe_topic_partitions_request *asked = request->body;
  size_t capacity =
      asked->topics_count > 0 ? (size_t)asked->topics_count : HASH_COUNT(image->topics);
  struct names names = {ARENA_NEW(&request->arena, const char *, capacity), 0};
  for (int32_t i = 0; i < asked->topics_count; i++)
    names.items[names.count++] = asked->topics[i].name;
  if (asked->topics_count == 0)
    HASH_EACH (const struct image_topic, topic, image->topics)
      if (request_may_quietly(request, ACL_DESCRIBE, ACL_TOPIC, topic->name))
        names.items[names.count++] = topic->name;
  qsort(names.items, names.count, sizeof *names.items, compare_names);
  return names;
}

static struct describe_topic_partitions_response_partition
describe_partition(const struct page *page, const struct image_topic *topic, int32_t index) {
  const struct image_partition *partition = &topic->partitions[index];
  struct node_list *offline = offline_replicas(page->image, partition, page->request);
  return (struct describe_topic_partitions_response_partition){
      .partition_index = index,
      .leader_id = node_list_has(offline, partition->leader) ? NO_NODE : partition->leader,
      .leader_epoch = partition->leader_epoch,
      .replica_nodes = (int32_t *)partition->replicas.ids,
      .replica_nodes_count = partition->replicas.count,
      .isr_nodes = (int32_t *)partition->isr.ids,
      .isr_nodes_count = partition->isr.count,
      .eligible_leader_replicas = (int32_t *)partition->elr.ids,
      .eligible_leader_replicas_count = partition->elr.count,
      .last_known_elr = (int32_t *)partition->last_known_elr.ids,
      .last_known_elr_count = partition->last_known_elr.count,
      .offline_replicas = offline->ids,
      .offline_replicas_count = offline->count,
  };
}

static void continue_at(struct page *page, const char *name, int32_t index) {
  page->next = (struct describe_topic_partitions_response_cursor){name, index};
  page->response.next_cursor = &page->next;
  page->response.next_cursor_count = 1;
}

static void describe_topic(struct page *page, const char *name, int32_t first) {
  struct describe_topic_partitions_response_topic *answer =
      &page->response.topics[page->response.topics_count++];
  const struct image_topic *topic = image_topic(page->image, name);
  answer->name = name;
  if (!request_may(page->request, ACL_DESCRIBE, ACL_TOPIC, name)) {
    answer->error_code = ERR_TOPIC_AUTHORIZATION_FAILED;
    return;
  }
  answer->is_internal = topic_is_internal(name);
  answer->topic_authorized_operations = request_operations(page->request, ACL_TOPIC, name);
  if (!topic) {
    answer->error_code =
        topic_name_check(name, NULL) ? ERR_INVALID_TOPIC_EXCEPTION : ERR_UNKNOWN_TOPIC_OR_PARTITION;
    return;
  }
  int32_t count = min_i32(page->room, max_i32(0, topic->partition_count - first));
  answer->topic_id = topic->id;
  answer->partitions =
      WIRE_NEW(&page->request->arena, describe_topic_partitions_response_partition, count);
  for (int32_t i = 0; i < count; i++)
    answer->partitions[answer->partitions_count++] = describe_partition(page, topic, first + i);
  page->room -= count;
  if (first + count < topic->partition_count)
    continue_at(page, name, first + count);
}

static void fill(struct page *page, struct names names,
                 struct describe_topic_partitions_request_cursor from) {
  for (size_t i = 0; i < names.count && page->response.next_cursor_count == 0; i++) {
    const char *name = names.items[i];
    int order = strcmp(name, from.topic_name);
    if (order < 0 || (i > 0 && text_equal(name, names.items[i - 1])))
      continue;
    if (page->room == 0)
      continue_at(page, name, 0);
    else
      describe_topic(page, name, order == 0 ? from.partition_index : 0);
  }
}

static bool has_valid_cursor(const struct describe_topic_partitions_request *asked) {
  if (asked->cursor_count == 0)
    return true;
  bool is_listed = asked->topics_count == 0;
  for (int32_t i = 0; i < asked->topics_count; i++)
    is_listed |= text_equal(asked->topics[i].name, asked->cursor->topic_name);
  return is_listed && asked->cursor->partition_index >= 0;
}

static void handle_describe_topic_partitions(void *part, struct request *request) {
  const struct descriptions *descriptions = part;
  const struct describe_topic_partitions_request *asked = request->body;
  struct page page = {
      quorum_image(descriptions->quorum), request,
      .room = max_i32(1, min_i32(asked->response_partition_limit, MAX_PAGE_PARTITIONS))};
  struct names names = names_to_describe(page.image, request);
  page.response.topics =
      WIRE_NEW(&request->arena, describe_topic_partitions_response_topic, names.count);
  if (has_valid_cursor(asked)) {
    fill(&page, names,
         asked->cursor_count > 0 ? *asked->cursor
                                 : (struct describe_topic_partitions_request_cursor){"", 0});
  } else {
    for (; page.response.topics_count < asked->topics_count; page.response.topics_count++) {
      page.response.topics[page.response.topics_count].name =
          names.items[page.response.topics_count];
      page.response.topics[page.response.topics_count].error_code = ERR_INVALID_REQUEST;
    }
  }
  request_respond(request, &page.response);
}

const struct route topic_partitions_routes[] = {
    {&describe_topic_partitions_api, handle_describe_topic_partitions, HANDLER_AUTHORIZES},
    {0},
};
