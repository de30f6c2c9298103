/* A client and a server that talk to each other, with no network between them. */
#include "broker/sasl/attributes.h"
#include "broker/sasl/sasl_client.h"
#include "broker/sasl/sasl_server.h"
#include "tests/unit/test.h"

/* RFC 7677, section 3. */
#define CLIENT_NONCE "rOprNGfwEbeRWgbNEkqO"
#define SERVER_NONCE "%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
#define SALT "W22ZaJ0SNY7soEsUEjb6gQ=="
#define CLIENT_FIRST "n,,n=user,r=" CLIENT_NONCE
#define SERVER_FIRST "r=" CLIENT_NONCE SERVER_NONCE ",s=" SALT ",i=4096"
#define CLIENT_FINAL                                                                               \
  "c=biws,r=" CLIENT_NONCE SERVER_NONCE ",p=dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ="
#define SERVER_FINAL "v=6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4="

#define TOKEN(text) ((struct bytes){(const uint8_t *)(text), sizeof(text) - 1})

struct pair {
  struct scram_directory directory;
  struct credentials *credentials;
  struct scram_keys keys;
  struct bytes salt;
  struct properties plain_options;
  struct sasl_client client;
  struct sasl_server server;
  const char *message;
  struct arena arena;
};

static bool find(struct scram_directory *directory, enum sasl_mechanism mechanism, const char *user,
                 struct scram_verifier *verifier) {
  struct pair *pair = CONTAINER_OF(directory, struct pair, directory);
  *verifier = (struct scram_verifier){4096, pair->salt, scram_key_bytes(&pair->keys.stored),
                                      scram_key_bytes(&pair->keys.server)};
  return text_equal(user, pair->credentials->user);
}

static struct bytes begin(struct pair *pair) {
  sasl_server_free(&pair->server);
  pair->server = (struct sasl_server){pair->credentials->mechanism, &pair->plain_options,
                                      &pair->directory, .nonce = SERVER_NONCE};
  return sasl_client_begin(&pair->client, pair->credentials, CLIENT_NONCE);
}

/* The server knows the password "pencil". */
static void open_pair(struct pair *pair, enum sasl_mechanism mechanism, const char *user,
                      const char *password) {
  *pair = (struct pair){{find}, .credentials = credentials_of_user(mechanism, user, password)};
  pair->salt = base64_decode(&pair->arena, SALT);
  struct scram_key salted = scram_salt_password(mechanism, "pencil", pair->salt, 4096);
  pair->keys = scram_keys_of(mechanism, scram_key_bytes(&salted));
  properties_set(&pair->plain_options, arena_format(&pair->arena, "user_%s", user), "pencil");
  begin(pair);
}

static void close_pair(struct pair *pair) {
  sasl_client_free(&pair->client);
  sasl_server_free(&pair->server);
  credentials_release(pair->credentials);
  properties_free(&pair->plain_options);
  arena_free(&pair->arena);
}

/* Null if the server refuses. */
static struct bytes ask(struct pair *pair, struct bytes token) {
  struct bytes answer;
  bool failed = sasl_server_step(&pair->server, token, &answer, &pair->message);
  return failed ? (struct bytes){0} : answer;
}

static bool logs_in(struct pair *pair) {
  struct bytes token = begin(pair);
  while (!pair->client.is_complete) {
    struct bytes answer = ask(pair, token);
    if (!answer.data || sasl_client_step(&pair->client, answer, &token))
      return false;
  }
  return pair->server.is_complete;
}

static void both_sides_say_what_the_rfc_says(void **state) {
  struct pair pair;
  open_pair(&pair, SASL_SCRAM_SHA_256, "user", "pencil");
  struct bytes token = begin(&pair);
  assert_true(bytes_equal(token, TOKEN(CLIENT_FIRST)));
  assert_true(bytes_equal(ask(&pair, token), TOKEN(SERVER_FIRST)));
  assert_null(sasl_client_step(&pair.client, TOKEN(SERVER_FIRST), &token));
  assert_true(bytes_equal(token, TOKEN(CLIENT_FINAL)));
  assert_true(bytes_equal(ask(&pair, token), TOKEN(SERVER_FINAL)));
  assert_null(sasl_client_step(&pair.client, TOKEN(SERVER_FINAL), &token));
  assert_true(pair.client.is_complete && pair.server.is_complete);
  close_pair(&pair);
}

static void only_the_right_password_logs_in(void **state) {
  static const char *const PASSWORDS[] = {"pencil", "pencil ", "penci", "Pencil", ""};
  for (int mechanism = 0; mechanism < SASL_MECHANISM_COUNT; mechanism++)
    for (size_t i = 0; i < COUNT_OF(PASSWORDS); i++) {
      struct pair pair;
      open_pair(&pair, (enum sasl_mechanism)mechanism, "a,b=2C é", PASSWORDS[i]);
      assert_int_equal(logs_in(&pair), i == 0);
      assert_string_equal(pair.server.user, "a,b=2C é");
      close_pair(&pair);
    }
}

static void a_password_is_salted_once(void **state) {
  struct pair pair;
  open_pair(&pair, SASL_SCRAM_SHA_512, "user", "pencil");
  assert_true(logs_in(&pair) && logs_in(&pair));
  assert_int_equal(pair.credentials->salted_count, 1);
  credentials_update(pair.credentials, credentials_of_user(SASL_SCRAM_SHA_512, "user", "pen"));
  assert_false(logs_in(&pair));
  close_pair(&pair);
}

static void malformed_plain_tokens_are_refused(void **state) {
  const struct {
    struct bytes token;
    const char *message;
  } cases[] = {
      {{0}, "got 1"},
      {TOKEN("user\0pencil"), "got 2"},
      {TOKEN("\0user\0pencil\0"), "got 4"},
      {TOKEN("\0\0pencil"), "username not specified"},
      {TOKEN("\0stranger\0"), "password not specified"},
      {TOKEN("\0stranger\0pencil"), "Invalid username or password"},
      {TOKEN("admin\0user\0pencil"), "authorization id"},
  };
  struct pair pair;
  open_pair(&pair, SASL_PLAIN, "user", "pencil");
  for (size_t i = 0; i < COUNT_OF(cases); i++) {
    begin(&pair);
    assert_null(ask(&pair, cases[i].token).data);
    assert_non_null(strstr(pair.message, cases[i].message));
  }
  begin(&pair);
  assert_non_null(ask(&pair, TOKEN("user\0user\0pencil")).data);
  close_pair(&pair);
}

static void malformed_first_messages_are_refused(void **state) {
  static const char *const TEXTS[] = {"",
                                      "n",
                                      "n,",
                                      "n,,",
                                      "n,a=",
                                      "n,,n=user",
                                      "n,,n=user,r=",
                                      "n,,n=,r=x",
                                      "n,,r=x,n=user",
                                      "n,,n=us=er,r=x",
                                      "n,,n=user=",
                                      "n,,n=stranger,r=x",
                                      "y,,n=user,r=x",
                                      "p=tls-unique,,n=user,r=x",
                                      "n,a=admin,n=user,r=x",
                                      "n,,m=x,n=user,r=x",
                                      "n,,n=user,r=x,tokenauth=true"};
  struct pair pair;
  open_pair(&pair, SASL_SCRAM_SHA_256, "user", "pencil");
  for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
    begin(&pair);
    assert_null(ask(&pair, bytes_of_text(TEXTS[i])).data);
  }
  begin(&pair);
  assert_non_null(ask(&pair, TOKEN("n,a=user,n=user,r=x,other=1")).data);
  close_pair(&pair);
}

/* Cuts it short, or changes one byte. */
static struct bytes damage(struct pair *pair, struct bytes text, uint64_t *seed) {
  struct bytes copy = arena_bytes(&pair->arena, text);
  /* The last digit before base64's padding has spare bits. */
  size_t place = (size_t)test_between(seed, 0, (int64_t)text.size - 3);
  if (test_between(seed, 0, 3) == 0)
    copy.size = place;
  else
    ((uint8_t *)copy.data)[place] ^= (uint8_t)test_between(seed, 1, 255);
  return copy;
}

static void no_damaged_proof_or_signature_passes(void **state) {
  struct pair pair;
  open_pair(&pair, SASL_SCRAM_SHA_256, "user", "pencil");
  uint64_t seed = 1;
  for (int round = 0; round < 1000; round++) {
    struct bytes token = begin(&pair);
    assert_null(sasl_client_step(&pair.client, ask(&pair, token), &token));
    assert_null(ask(&pair, damage(&pair, token, &seed)).data);
    assert_non_null(
        sasl_client_step(&pair.client, damage(&pair, TOKEN(SERVER_FINAL), &seed), &token));
    assert_false(pair.server.is_complete || pair.client.is_complete);
  }
  close_pair(&pair);
}

static void a_proof_is_good_for_one_nonce(void **state) {
  struct pair pair;
  open_pair(&pair, SASL_SCRAM_SHA_256, "user", "pencil");
  pair.server.nonce = "another";
  assert_non_null(ask(&pair, TOKEN(CLIENT_FIRST)).data);
  assert_null(ask(&pair, TOKEN(CLIENT_FINAL)).data);
  close_pair(&pair);
}

static void a_client_refuses_a_bad_challenge(void **state) {
  static const char *const TEXTS[] = {
      "", "r=another,s=" SALT ",i=4096", "r=" CLIENT_NONCE "x,s=?,i=4096",
      "r=" CLIENT_NONCE "x,s=" SALT ",i=1", "r=" CLIENT_NONCE "x,s=" SALT ",i=2000000000"};
  struct pair pair;
  open_pair(&pair, SASL_SCRAM_SHA_256, "user", "pencil");
  for (size_t i = 0; i < COUNT_OF(TEXTS); i++) {
    struct bytes token = begin(&pair);
    assert_non_null(sasl_client_step(&pair.client, bytes_of_text(TEXTS[i]), &token));
  }
  close_pair(&pair);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(both_sides_say_what_the_rfc_says),
      cmocka_unit_test(only_the_right_password_logs_in),
      cmocka_unit_test(a_password_is_salted_once),
      cmocka_unit_test(malformed_plain_tokens_are_refused),
      cmocka_unit_test(malformed_first_messages_are_refused),
      cmocka_unit_test(no_damaged_proof_or_signature_passes),
      cmocka_unit_test(a_proof_is_good_for_one_nonce),
      cmocka_unit_test(a_client_refuses_a_bad_challenge),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
