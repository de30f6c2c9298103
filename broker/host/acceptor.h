/* The listening sockets of env.h. */
#pragma once

#include "broker/base/env.h"

void acceptor_add_ops(struct env_ops *ops);
