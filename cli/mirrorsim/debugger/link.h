/* What the prompt's process and the processes that hold the run say to each other.
 *
 * A holder is a fork that stands at one position. It has a socket to the prompt alone, and ends
 * when that closes, so none outlives the prompt. All are forks of one program, and so a request
 * can name a function by its address. */
#pragma once

#include <sys/types.h>

#include "cli/mirrorsim/debugger/subject.h"

enum { LINK_TEXT_BYTES = 64 * 1024 };

/* Prints something about the run, or changes it. */
typedef error_code (*subject_command)(struct subject *subject, const char *words,
                                      struct error *error);

/* Running stops at whichever comes first, or at a breakpoint in the request's text. */
struct goal {
  uint64_t event;
  int64_t time_us;      /* no event after it runs, */
  uint64_t first_event; /* unless this one has yet to */
  bool stops_at_violation;
  bool passes_breakpoints; /* and tells of the last one that it passed */
};

#define GOAL_END ((struct goal){.event = UINT64_MAX, .time_us = INT64_MAX})

struct request {
  enum {
    REQUEST_FORK,
    REQUEST_ADVANCE,
    REQUEST_LOOK_BACK, /* for the goal's time, or else for the last hit before its event */
    REQUEST_COMMAND,
    REQUEST_NAMES,     /* the reply's text has one a line */
    REQUEST_INTERRUPT, /* has no reply of its own */
  } kind;
  struct goal goal;
  subject_command command;
};

enum stop_reason { STOP_GOAL, STOP_BREAKPOINT, STOP_VIOLATION, STOP_END, STOP_INTERRUPT };

struct stop {
  enum stop_reason reason;
  uint64_t event;
  uint64_t digest; /* there; 0 if unknown */
  int breakpoint;
};

struct reply {
  /* A new holder, whose socket comes along. One made while advancing precedes the real reply. */
  pid_t forked;
  struct position position;
  struct stop stop;
  struct error error;
};

struct packet_parts {
  void *header;
  size_t header_size;
  int socket; /* that travels with it, or -1 */
};

/* These return false if the other side has gone. `text` may be NULL for sending. */
bool link_send(int link, struct packet_parts parts, const char *text);
bool link_receive(int link, struct packet_parts *parts, char text[LINK_TEXT_BYTES]);

/* Whether there is something to receive, or the other side has gone. */
bool link_is_readable(int link);

/* Both ends, or false with errno set. */
bool link_open(int ends[2]);
