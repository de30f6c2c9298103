#include "cli/kafka-cluster-mirrors/advice.h"

#include <string.h>

/* A failure of TLS has no code of its own, only OpenSSL's words. */
bool blames_certificate(const char *reason) {
  const char *tls = reason ? strstr(reason, "TLS: ") : NULL;
  return tls && (strstr(tls, "certificate") || strstr(tls, "unknown ca"));
}

error_code code_to_retry_by(error_code code, const char *message) {
  if (code == ERR_MIRROR_SOURCE_NOT_AVAILABLE && blames_certificate(message))
    return ERR_INVALID_CONFIG;
  return code;
}

static bool is_login_failure(error_code code) {
  return code == ERR_SASL_AUTHENTICATION_FAILED || code == ERR_UNSUPPORTED_SASL_MECHANISM ||
         code == ERR_ILLEGAL_SASL_STATE;
}

#define LOGIN_KEYS "the username and password in sasl.jaas.config, and sasl.mechanism"
#define CERTIFICATE_RULES                                                                          \
  "ssl.truststore.location must hold the authority of its certificate, the address must be one "   \
  "that the certificate names, and ssl.keystore.location is for a certificate that it asks for."

const char *advice_for_silence(error_code code, const char *reason) {
  if (is_login_failure(code))
    return "The destination refused this tool's login. In --command-config, check " LOGIN_KEYS ".";
  if (blames_certificate(reason))
    return "TLS to the destination failed. In --command-config, " CERTIFICATE_RULES;
  if (code == ERR_UNSUPPORTED_VERSION)
    return "That server cannot mirror. Give --bootstrap-server a broker listener of the "
           "destination cluster, which must run mirror-broker.";
  return "Check that --bootstrap-server names a running broker of the destination cluster, "
         "and that --command-config has its listener's security.protocol.";
}

static const struct {
  error_code code;
  const char *text;
} ADVICE[] = {
    {ERR_REQUEST_TIMED_OUT, "The work may still finish. Look with --describe, or repeat the "
                            "command with a longer --timeout-ms."},
    {ERR_CLUSTER_MIRROR_ALREADY_EXISTS,
     "Choose another name, or change that mirror with --alter. --list shows its source."},
    {ERR_UNKNOWN_CLUSTER_MIRROR, "--list shows this cluster's mirrors, and --create defines one."},
    {ERR_MIRROR_SOURCE_NOT_AVAILABLE,
     "Check that the destination's brokers can reach the mirror's bootstrap.servers, and that its "
     "security.protocol is that listener's. --alter changes them in a mirror that exists."},
    {ERR_INCONSISTENT_CLUSTER_ID,
     "Point bootstrap.servers at the mirror's own source, or --create a mirror for this one."},
    {ERR_INVALID_CONFIG, "Correct the file given to --mirror-config. It takes a Java client's keys "
                         "for TLS and SASL, and its paths are those on the destination's brokers."},
    {ERR_INVALID_REGULAR_EXPRESSION,
     "Patterns are regular expressions for whole names, in quotes, as in 'orders,logs-.*'."},
    {ERR_CLUSTER_MIRROR_AUTHORIZATION_FAILED,
     "An administrator gives that right with --grant. --command-config says who you log in as."},
    {ERR_CLUSTER_AUTHORIZATION_FAILED,
     "That takes Alter on the cluster. Log in as an administrator, with --command-config."},
    {ERR_TOPIC_AUTHORIZATION_FAILED,
     "At the source, give the mirror's login Read and DescribeConfigs on the topic."},
    {ERR_SECURITY_DISABLED,
     "Without authorizer.class.name on its brokers, this cluster lets everyone do everything."},
    {ERR_TOPIC_ALREADY_IN_CLUSTER_MIRROR,
     "A topic has one source at a time: --stop it in the other mirror, or --exclude it."},
    {ERR_TOPIC_NOT_IN_CLUSTER_MIRROR, "--describe shows the mirror's topics."},
    {ERR_INVALID_CLUSTER_MIRROR_STATE, "--describe shows the states of the mirror's topics, and "
                                       "with --failed the causes of failures."},
    {ERR_TOPIC_ALREADY_EXISTS,
     "An unrelated topic has that name here: delete it, or leave it out with --exclude."},
    {ERR_INCONSISTENT_TOPIC_ID,
     "An unrelated topic has that name here: delete it, or leave it out with --exclude."},
    {ERR_INVALID_REPLICATION_FACTOR,
     "A mirror topic gets this cluster's default.replication.factor. Start enough brokers."},
};

const char *advice_for_answer(error_code code, const char *message) {
  if (is_login_failure(code))
    return "The source refused the mirror's login. In --mirror-config, check " LOGIN_KEYS
           ". --alter changes them in a mirror that exists.";
  if (blames_certificate(message) && code == ERR_MIRROR_SOURCE_NOT_AVAILABLE)
    return "TLS to the source failed. In --mirror-config, " CERTIFICATE_RULES;
  for (size_t i = 0; i < COUNT_OF(ADVICE); i++)
    if (ADVICE[i].code == code)
      return ADVICE[i].text;
  return error_is_retriable(code) ? "The cluster is not ready. Repeat the command." : NULL;
}
