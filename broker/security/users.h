/* A node's view of the SCRAM users: for its listeners' logins, and DescribeUserScramCredentials. */
#pragma once

#include "broker/base/arena.h"
#include "broker/net/request.h"
#include "broker/quorum/quorum.h"
#include "broker/sasl/sasl_server.h"
#include "broker/wire/messages/sasl.h"

struct users;

/* Their part is a struct users. */
extern const struct route users_routes[];

/* The users are in the metadata, which nodes can only get by logging in. So until a node has caught
 * up after its start, it also takes the login that it uses itself towards controllers. */
struct users *users_new(struct env *env, const struct broker_config *config,
                        const struct quorum *quorum);
void users_free(struct users *users);

struct scram_directory *users_directory(struct users *users);

/* The record that an upsertion leads to. It borrows from that and the arena. */
struct scram_credential_record
scram_record_of(const struct alter_user_scram_credentials_request_upsertion *upsertion,
                struct arena *arena);

/* With a new salt. It lies in the arena, and borrows the user's name. */
struct scram_credential_record initial_user_record(struct env *env, const struct initial_user *user,
                                                   struct arena *arena);
