/* A destination's decisions about promotions. The intent is recorded before the source is fenced,
 * and revoked before the fence is lifted. So no topic stops as promoted once its source is free. */
#pragma once

#include "broker/controller/mirror_actions.h"
#include "broker/metadata/image.h"
#include "broker/wire/messages/mirror.h"

struct controller;

static inline bool is_promotion_action(int action) {
  return action >= MIRROR_BEGIN_PROMOTION && action <= MIRROR_COMPLETE_PROMOTION_OF_ALL;
}

/* Fails with ERR_FENCED_STATE_EPOCH if the topics are no longer as the broker saw them. */
error_code promotion_check(const struct image *image, const struct alter_mirror_request *asked,
                           struct error *error);

/* For all of its topics in one batch, once the command has been accepted. */
void promotion_write(struct controller *controller, const struct alter_mirror_request *asked);
