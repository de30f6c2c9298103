#include "broker/controller/mirror_promotions.h"

#include "broker/controller/decisions.h"

static bool is_running_in(const struct image_topic *topic, const char *mirror_name) {
  return topic && text_equal(topic->mirror_name, mirror_name) &&
         topic->mirror_desired != DESIRED_STOPPED;
}

static int32_t count_running(const struct image *image, const char *mirror_name) {
  int32_t count = 0;
  HASH_EACH (const struct image_topic, topic, image->topics)
    count += is_running_in(topic, mirror_name);
  return count;
}

/* A refresh adds topics and partitions without changing the mirror's request id. */
error_code promotion_check(const struct image *image, const struct alter_mirror_request *asked,
                           struct error *error) {
  bool is_as_seen = asked->action != MIRROR_COMPLETE_PROMOTION_OF_ALL ||
                    count_running(image, asked->mirror_name) == asked->topics_count;
  for (int32_t i = 0; i < asked->topics_count; i++) {
    const struct image_topic *topic = image_topic(image, asked->topics[i].name);
    is_as_seen &= is_running_in(topic, asked->mirror_name) &&
                  topic->partition_count == asked->topics[i].partition_count;
  }
  return is_as_seen ? ERR_NONE
                    : error_set(error, ERR_FENCED_STATE_EPOCH,
                                "The topics of mirror %s have changed.", asked->mirror_name);
}

void promotion_write(struct controller *controller, const struct alter_mirror_request *asked) {
  const struct image *image = controller_image(controller);
  for (int32_t i = 0; i < asked->topics_count; i++) {
    struct mirror_topic_state_change_record record =
        mirror_topic_record_of(image_topic(image, asked->topics[i].name));
    bool begins = asked->action == MIRROR_BEGIN_PROMOTION;
    if (begins || asked->action == MIRROR_ABORT_PROMOTION) {
      record.promotion = begins ? PROMOTION_BEGUN : PROMOTION_NONE;
      record.promotion_sequence = image_mirror(image, asked->mirror_name)->sequence;
    } else {
      if (record.promotion != PROMOTION_BEGUN) /* its source cannot be fenced */
        record.promotion_sequence = 0;
      record.promotion = PROMOTION_DONE;
      record.desired_state = DESIRED_STOPPED;
    }
    controller_write(controller, &mirror_topic_state_change_record_type, &record);
  }
}
