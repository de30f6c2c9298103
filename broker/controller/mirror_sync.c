#include "broker/controller/mirror_sync.h"

#include "broker/controller/access_admin.h"
#include "broker/metadata/topic_config.h"
#include "broker/wire/messages/access.h"

bool mirror_may_copy_acl(const struct image *image, const struct image_mirror *mirror,
                         const struct acl *acl) {
  return !acl_table_has(&mirror->acls, acl) &&
         (!acl_table_has(&image->acls, acl) || image_acl_is_copied(image, acl));
}

static void write_claim(struct controller *controller, const struct image_mirror *mirror,
                        const struct acl *acl, bool removes) {
  controller_write(controller, &mirror_acl_record_type,
                   &(struct mirror_acl_record){mirror->name, *acl, removes});
  controller_end_decision(controller);
}

static error_code alter_acls(struct controller *controller,
                             const struct alter_mirror_acls_request *asked) {
  const struct image *image = controller_image(controller);
  const struct image_mirror *mirror = image_mirror(image, asked->mirror_name);
  /* What was read before a stop must not land after it. */
  if (!mirror || !uuid_equal(mirror->request_id, asked->request_id))
    return ERR_FENCED_STATE_EPOCH;
  if (!mirror->copies_acls || asked->added_count + asked->removed_count > MAX_ACCESS_CHANGES)
    return ERR_POLICY_VIOLATION;
  for (int32_t i = 0; i < asked->added_count; i++)
    if (!acl_check(&asked->added[i], NULL) && mirror_may_copy_acl(image, mirror, &asked->added[i]))
      write_claim(controller, mirror, &asked->added[i], false);
  for (int32_t i = 0; i < asked->removed_count; i++)
    if (!acl_check(&asked->removed[i], NULL) && acl_table_has(&mirror->acls, &asked->removed[i]))
      write_claim(controller, mirror, &asked->removed[i], true);
  return ERR_NONE;
}

void handle_alter_mirror_acls(void *controller, struct request *request) {
  if (controller_refuses(controller, request))
    return;
  struct alter_mirror_acls_response *response =
      WIRE_NEW(&request->arena, alter_mirror_acls_response, 1);
  response->error_code = alter_acls(controller, request->body);
  controller_respond(controller, request, response);
}

error_code controller_copy_configs(struct controller *controller, const struct image_topic *topic,
                                   const struct alter_mirror_request_topic *source,
                                   struct error *error) {
  for (int32_t i = 0; i < source->configs_count; i++) {
    const struct alter_mirror_request_topic_config *config = &source->configs[i];
    const char *copied = properties_get(&topic->copied_configs, config->name);
    bool is_local = !copied && properties_get(&topic->configs, config->name);
    if (text_equal(copied, config->value) || (is_local && config->is_default))
      continue;
    if (config->value && topic_config_check(config->name, config->value, error))
      return ERR_INVALID_CONFIG;
    controller_write(controller, &copied_config_record_type,
                     &(struct copied_config_record){topic->id, config->name, config->value});
  }
  return ERR_NONE;
}
