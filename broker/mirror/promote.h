/* Planned moves. promote.c moves topics here, promote_abort.c gives that up, and reverse.c also has
 * the old source mirror them back. */
#pragma once

#include "broker/mirror/command.h"
#include "broker/mirror/holds.h"

/* Their part is a struct mirror_registry. */
void handle_promote_mirror_topics(void *part, struct request *request);
void handle_abort_promotion(void *part, struct request *request);
void handle_reverse_mirror(void *part, struct request *request);

/* A plan for command_begin(). Once the chosen topics are promoted and writable, and are listed in
 * the command's outcome, it goes on to command->after_promotion. */
void promotion_plan(struct command *command);

/* If the command chooses no topic of its mirror, fails it and returns true. */
bool promotion_lacks_topics(struct command *command);

/* Reports the step, and notes what it waits for. */
void promotion_enter(struct command *command, const char *step, const char *awaited);

/* Lists the chosen topics that are not stopped, with their partition counts. */
struct alter_mirror_request promotion_list_running(struct command *command);

/* Fails the command for a call to the source that got no response. */
void promotion_fail_to_reach(struct command *command, const struct reply *reply);

/* If HoldTopics has failed, in whole or for a topic, fails the command and returns true. */
bool promotion_hold_is_refused(struct command *command, const struct reply *reply);
