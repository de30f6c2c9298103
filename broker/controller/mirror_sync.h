/* The ACLs and topic configs that mirrors copy. The metadata says which those are, so that a mirror
 * removes nothing that it did not bring. */
#pragma once

#include "broker/controller/decisions.h"
#include "broker/wire/messages/mirror.h"

/* Whether the mirror has yet to claim an ACL of its source. It cannot claim the cluster's own. */
bool mirror_may_copy_acl(const struct image *image, const struct image_mirror *mirror,
                         const struct acl *acl);

void handle_alter_mirror_acls(void *controller, struct request *request);

error_code controller_copy_configs(struct controller *controller, const struct image_topic *topic,
                                   const struct alter_mirror_request_topic *source,
                                   struct error *error);
