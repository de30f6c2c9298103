/* The client of every broker benchmark. It prints one line of JSON, or fails if any record does.
 *
 * It shares the processors with the brokers that it measures, so it does little for each record. */
#include <errno.h>
#include <librdkafka/rdkafka.h>
#include <pthread.h>
#include <signal.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static const char USAGE[] =
    "Usage: load-client MODE BOOTSTRAP TOPIC records=N [NAME=VALUE]...\n"
    "  produce   Write records of 1 KiB to all partitions, as fast as they are taken\n"
    "  steady    Write rate=N a second, each with its send time, and time the acknowledgements\n"
    "  consume   Read from the start of all partitions, as fast as they come\n"
    "  lag       Read what `steady` writes on this machine, and time it from sending to arrival\n"
    "  keys=N    Give records one of N keys\n"
    "  skip=N    Leave the first N records out of the percentiles\n"
    "  from=end  Read only what is written after \"ready\" is printed on standard error\n"
    "  until=signal  `steady` prints \"ready\" there after the skipped records, and ends at "
    "SIGINT\n"
    "  limit=N   Fail after N seconds (120)\n"
    "Any other NAME is a property of librdkafka, such as acks or compression.codec.\n";

enum {
  RECORD_BYTES = 1024,
  POOL_RECORDS = 8192, /* far more than a batch, so that no codec sees a record twice */
  RUN_RECORDS = 256,   /* go to one partition before the next has its turn */
  MOST_RECORDS = 1 << 30,
};
#define SECOND_NS INT64_C(1000000000)

struct load {
  bool writes, is_timed, from_end, until_signal;
  _Atomic int64_t records; /* a signal lowers it */
  int64_t rate, keys, skip, limit_s;
  rd_kafka_t *client;
  rd_kafka_topic_t *topic;
  int partition_count;
  int64_t started_ns, ended_ns, deadline_ns;
  _Atomic int64_t done;
  int64_t *delays_ns; /* of a timed load, one for each record that is done */
};

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  fputs("load-client: ", stderr);
  vfprintf(stderr, format, arguments);
  fputc('\n', stderr);
  va_end(arguments);
  _Exit(1); /* the library's threads still run */
}

static int64_t now_ns(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * SECOND_NS + now.tv_nsec;
}

static void sleep_until(int64_t time_ns) {
  struct timespec time = {.tv_sec = time_ns / SECOND_NS, .tv_nsec = time_ns % SECOND_NS};
  clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL);
}

static void check_deadline(const struct load *load) {
  if (now_ns() > load->deadline_ns)
    fail("only %lld of %lld records after %lld s", (long long)load->done, (long long)load->records,
         (long long)load->limit_s);
}

/* Counts a record that was acknowledged, or has arrived. */
static void count_record(struct load *load, const rd_kafka_message_t *message) {
  if (message->err)
    fail("partition %d: %s", message->partition, rd_kafka_message_errstr(message));
  if (message->len != RECORD_BYTES)
    fail("partition %d has a record of %zu bytes", message->partition, message->len);
  int64_t done = atomic_load_explicit(&load->done, memory_order_relaxed);
  if (done == load->records)
    return;
  if (load->is_timed) {
    int64_t sent_ns;
    memcpy(&sent_ns, message->payload, sizeof sent_ns);
    load->delays_ns[done] = now_ns() - sent_ns;
    if (load->delays_ns[done] < 0 || load->delays_ns[done] > 3600 * SECOND_NS)
      fail("offset %lld has no send time: `steady` did not write it", (long long)message->offset);
  }
  if (done + 1 == load->records)
    load->ended_ns = now_ns();
  atomic_store_explicit(&load->done, done + 1, memory_order_release);
}

/* ---- Writing ---- */

/* Lines of JSON with fixed names, a few words and random numbers, as an event log has. */
static char *make_pool(void) {
  static const char *const ACTIONS[] = {"view", "search", "add_to_cart", "checkout"};
  static const char *const REGIONS[] = {"eu-west", "us-east", "ap-south", "sa-east"};
  size_t size = (size_t)POOL_RECORDS * RECORD_BYTES;
  char *pool = malloc(size + RECORD_BYTES);
  if (!pool)
    fail("out of memory");
  unsigned long long state = 1;
  for (size_t used = 0; used < size;) {
    state = state * 6364136223846793005ULL + 1442695040888963407ULL;
    used += (size_t)snprintf(pool + used, RECORD_BYTES,
                             "{\"trace\":\"%016llx\",\"user\":%llu,\"action\":\"%s\","
                             "\"region\":\"%s\",\"item\":%llu,\"took_ms\":%llu}\n",
                             state, (state >> 20) % 1000003, ACTIONS[state >> 62],
                             REGIONS[state >> 60 & 3], (state >> 24) % 50021, (state >> 28) % 499);
  }
  return pool;
}

static void on_delivery(rd_kafka_t *client, const rd_kafka_message_t *message, void *load) {
  count_record(load, message);
}

static void send_record(struct load *load, int64_t number, char *value) {
  char key[24];
  size_t key_size = 0;
  int64_t turn = load->is_timed ? number : number / RUN_RECORDS;
  if (load->keys > 0) {
    turn = number % load->keys;
    key_size = (size_t)snprintf(key, sizeof key, "%lld", (long long)turn);
  }
  while (rd_kafka_produce(load->topic, (int32_t)(turn % load->partition_count),
                          load->is_timed ? RD_KAFKA_MSG_F_COPY : 0, value, RECORD_BYTES,
                          key_size > 0 ? key : NULL, key_size, NULL) != 0) {
    if (load->is_timed || rd_kafka_last_error() != RD_KAFKA_RESP_ERR__QUEUE_FULL)
      fail("cannot send: %s", rd_kafka_err2str(rd_kafka_last_error()));
    rd_kafka_poll(load->client, 100);
    check_deadline(load);
  }
}

static void *await_acknowledgements(void *context) {
  struct load *load = context;
  while (load->done < load->records) {
    rd_kafka_poll(load->client, 10);
    check_deadline(load);
  }
  return NULL;
}

/* The clock starts at the first acknowledgement: the library may take half a second to ask for a
 * producer id. */
static void produce_flat_out(struct load *load, char *pool) {
  send_record(load, 0, pool);
  while (load->done == 0) {
    rd_kafka_poll(load->client, 10);
    check_deadline(load);
  }
  if (load->records > 1)
    load->started_ns = now_ns();
  for (int64_t i = 1; i < load->records; i++)
    send_record(load, i, pool + i % POOL_RECORDS * RECORD_BYTES);
  await_acknowledgements(load);
}

static atomic_bool is_interrupted;

static void on_interrupt(int number) {
  is_interrupted = true;
}

/* Sending never waits for an answer, so a stall shows in every record that falls due during it. */
static void produce_steadily(struct load *load, char *pool) {
  pthread_t listener;
  if (pthread_create(&listener, NULL, await_acknowledgements, load) != 0)
    fail("cannot start a thread");
  for (int64_t i = 0; i < load->records; i++) {
    if (load->until_signal && i == load->skip) {
      signal(SIGINT, on_interrupt);
      fputs("ready\n", stderr);
    }
    if (is_interrupted)
      load->records = i + 1;
    int64_t due_ns = load->started_ns + i * SECOND_NS / load->rate;
    if (due_ns > now_ns())
      sleep_until(due_ns);
    char *value = pool + i % POOL_RECORDS * RECORD_BYTES;
    int64_t sent_ns = now_ns();
    memcpy(value, &sent_ns, sizeof sent_ns);
    send_record(load, i, value);
  }
  pthread_join(listener, NULL);
}

static void produce(struct load *load) {
  char *pool = make_pool();
  load->started_ns = now_ns();
  (load->is_timed ? produce_steadily : produce_flat_out)(load, pool);
  free(pool);
}

/* ---- Reading ---- */

static void on_record(rd_kafka_message_t *message, void *load) {
  count_record(load, message);
}

static int64_t first_offset(const struct load *load, int partition) {
  int64_t start = 0, end = 0;
  rd_kafka_resp_err_t error;
  while ((error = rd_kafka_query_watermark_offsets(load->client, rd_kafka_topic_name(load->topic),
                                                   partition, &start, &end, 5000))) {
    if (now_ns() > load->deadline_ns)
      fail("no offsets of partition %d: %s", partition, rd_kafka_err2str(error));
    sleep_until(now_ns() + SECOND_NS / 50);
  }
  return load->from_end ? end : start;
}

static void consume(struct load *load) {
  rd_kafka_queue_t *queue = rd_kafka_queue_new(load->client);
  int count = load->partition_count;
  int64_t *offsets = calloc((size_t)count, sizeof *offsets);
  if (!offsets)
    fail("out of memory");
  /* All first, since a question would wait behind a fetch. */
  for (int i = 0; i < count; i++)
    offsets[i] = first_offset(load, i);
  load->started_ns = now_ns();
  for (int i = 0; i < count; i++)
    if (rd_kafka_consume_start_queue(load->topic, i, offsets[i], queue) != 0)
      fail("cannot read partition %d: %s", i, rd_kafka_err2str(rd_kafka_last_error()));
  free(offsets);
  if (load->from_end)
    fputs("ready\n", stderr);
  while (load->done < load->records) {
    rd_kafka_consume_callback_queue(queue, 10, on_record, load);
    check_deadline(load);
  }
}

/* ---- Setting up ---- */

static void set(rd_kafka_conf_t *config, const char *name, const char *value) {
  char problem[512];
  if (rd_kafka_conf_set(config, name, value, problem, sizeof problem) != RD_KAFKA_CONF_OK)
    fail("%s", problem);
}

static void set_defaults(const struct load *load, rd_kafka_conf_t *config) {
  set(config, "socket.nagle.disable", "true");
  set(config, "log_level", "4");
  set(config, "topic.metadata.refresh.fast.interval.ms", "20");
  if (load->writes) {
    set(config, "acks", "all");
    set(config, "linger.ms", load->is_timed ? "0" : "5");
    set(config, "max.in.flight", "5");
    set(config, "queue.buffering.max.messages", load->is_timed ? "1000000" : "32768");
    rd_kafka_conf_set_dr_msg_cb(config, on_delivery);
  } else {
    /* The library stops fetching for a second whenever its queue is full. */
    set(config, "queued.min.messages", "10000000");
    set(config, "queued.max.messages.kbytes", "2097151");
    set(config, "fetch.error.backoff.ms", "20");
    set(config, "auto.offset.reset", "error");
  }
}

static int64_t number_of(const char *name, const char *text) {
  char *end;
  errno = 0;
  long long number = strtoll(text, &end, 10);
  if (errno != 0 || end == text || *end != '\0' || number < 0 || number > MOST_RECORDS)
    fail("%s must be a number from 0 to %d, not \"%s\"", name, MOST_RECORDS, text);
  return number;
}

static void take_option(struct load *load, rd_kafka_conf_t *config, char *name) {
  char *value = strchr(name, '=');
  if (!value)
    fail("\"%s\" is not NAME=VALUE", name);
  *value++ = '\0';
  const struct {
    const char *name;
    int64_t *field;
  } numbers[] = {{"rate", &load->rate},
                 {"keys", &load->keys},
                 {"skip", &load->skip},
                 {"limit", &load->limit_s}};
  for (size_t i = 0; i < sizeof numbers / sizeof numbers[0]; i++) {
    if (strcmp(name, numbers[i].name) == 0) {
      *numbers[i].field = number_of(name, value);
      return;
    }
  }
  if (strcmp(name, "records") == 0)
    load->records = number_of(name, value);
  else if (strcmp(name, "until") == 0 && strcmp(value, "signal") == 0)
    load->until_signal = true;
  else if (strcmp(name, "from") == 0 && strcmp(value, "end") == 0)
    load->from_end = true;
  else
    set(config, name, value);
}

/* 0 until the topic exists and each partition has a leader. */
static int count_partitions(const struct load *load) {
  const struct rd_kafka_metadata *metadata;
  if (rd_kafka_metadata(load->client, 0, load->topic, &metadata, 2000))
    return 0;
  int count = metadata->topic_cnt == 1 ? metadata->topics[0].partition_cnt : 0;
  for (int i = 0; i < count; i++)
    if (metadata->topics[0].partitions[i].leader < 0)
      count = 0;
  rd_kafka_metadata_destroy(metadata);
  return count;
}

static void open_topic(struct load *load, rd_kafka_conf_t *config, const char *topic) {
  char problem[512];
  rd_kafka_conf_set_opaque(config, load);
  load->client = rd_kafka_new(load->writes ? RD_KAFKA_PRODUCER : RD_KAFKA_CONSUMER, config, problem,
                              sizeof problem);
  if (!load->client)
    fail("%s", problem);
  load->topic = rd_kafka_topic_new(load->client, topic, NULL);
  if (!load->topic)
    fail("topic %s: %s", topic, rd_kafka_err2str(rd_kafka_last_error()));
  while ((load->partition_count = count_partitions(load)) == 0) {
    if (now_ns() > load->deadline_ns)
      fail("topic %s is missing, or lacks a leader", topic);
    sleep_until(now_ns() + SECOND_NS / 50);
  }
}

/* ---- The result ---- */

static int compare_delays(const void *left, const void *right) {
  int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;
  return (a > b) - (a < b);
}

static void print_result(const struct load *load) {
  printf("{\"records\": %lld, \"bytes\": %lld, \"seconds\": %.6f", (long long)load->records,
         (long long)load->records * RECORD_BYTES,
         (double)(load->ended_ns - load->started_ns) / 1e9);
  if (load->is_timed) {
    int64_t *delays = load->delays_ns + load->skip;
    size_t count = (size_t)(load->records - load->skip);
    qsort(delays, count, sizeof *delays, compare_delays);
    static const struct {
      const char *name;
      size_t thousandths;
    } ranks[] = {{"p50", 500}, {"p99", 990}, {"p999", 999}, {"max", 1000}};
    for (size_t i = 0; i < sizeof ranks / sizeof ranks[0]; i++) {
      size_t rank = (count * ranks[i].thousandths + 999) / 1000;
      printf(", \"%s_ms\": %.3f", ranks[i].name, (double)delays[rank - 1] / 1e6);
    }
  }
  puts("}");
}

int main(int count, char **words) {
  static struct load load = {.rate = 1000, .limit_s = 120};
  const char *mode = count > 3 ? words[1] : "";
  load.writes = strcmp(mode, "produce") == 0 || strcmp(mode, "steady") == 0;
  load.is_timed = strcmp(mode, "steady") == 0 || strcmp(mode, "lag") == 0;
  if (!load.writes && !load.is_timed && strcmp(mode, "consume") != 0) {
    fputs(USAGE, stderr);
    return 2;
  }
  rd_kafka_conf_t *config = rd_kafka_conf_new();
  set(config, "bootstrap.servers", words[2]);
  set_defaults(&load, config);
  for (int i = 4; i < count; i++)
    take_option(&load, config, words[i]);
  if (load.records <= load.skip || load.rate == 0)
    fail("records must be more than skip, and rate more than 0");
  if (load.is_timed && !(load.delays_ns = calloc((size_t)load.records, sizeof *load.delays_ns)))
    fail("out of memory");
  load.deadline_ns = now_ns() + load.limit_s * SECOND_NS;
  open_topic(&load, config, words[3]);
  (load.writes ? produce : consume)(&load);
  print_result(&load);
  _Exit(fflush(stdout) == 0 ? 0 : 1); /* closing the client would only wait for its fetches */
}
