/* Linked into a second mirrorsim, so that tests can have a broker fail an assertion in the middle
 * of an event: a leader does so when it is given the word "poison" in any epoch but the first. */
#include "broker/log/log.h"
#include "broker/wire/batch.h"

/* The linker's --wrap dictates these names. */
__typeof__(log_append_as_leader) append_unchecked __asm__("__real_log_append_as_leader");
__typeof__(log_append_as_leader) append_checked __asm__("__wrap_log_append_as_leader");

error_code append_checked(struct log *log, uint8_t *batch, int32_t leader_epoch,
                          struct log_appended *appended, struct error *error) {
  bool is_poison = memmem(batch, batch_size(batch), "poison", strlen("poison"));
  ASSERT(leader_epoch == 0 || !is_poison);
  return append_unchecked(log, batch, leader_epoch, appended, error);
}
