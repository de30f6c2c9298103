/* The historical bugs that a run can plant. Each is a call of env_planted_bug() in the broker. */
#pragma once

struct planted_bug {
  const char *name;
  const char *checker; /* that catches it */
  const char *reference;
  const char *meaning;
};

/* Ends with a zeroed one. */
extern const struct planted_bug PLANTED_BUGS[];

/* NULL if there is none. */
const struct planted_bug *planted_bug_named(const char *name);
