/* What became of each message of a test in the service profile. It judges nothing, and is read only
 * after a failure. */
#ifndef TESTBED_MESSAGE_LOG_H
#define TESTBED_MESSAGE_LOG_H

#include "common/address.h"
#include "host.h"

struct logged_message {
    struct key key; /* the id */
    const struct host *from;
    const struct host *to;
    uint64_t sender_starts; /* to tell whether the sender has restarted since */
    uint64_t size;
    uint64_t posted_at;
    uint64_t delivered_at; /* these two are NEVER until then */
    uint64_t completed_at;
    bool has_failed;
    /* Some of its 64-bit words, in ascending order, by which it is recognised in a datagram. A
     * message of less than one word has none. */
    size_t sample_count;
    uint64_t samples[];
};

struct message_log {
    GPtrArray *messages; /* in the order posted */
    guint marked;        /* the index of the first since the latest `mark` step */
    GHashTable *by_id;
    GHashTable *undelivered; /* by receiver and content */
};

struct message_log *message_log_new(void);
void message_log_free(struct message_log *log);

void message_log_add_post(struct message_log *log, const struct host *from, const struct host *to,
                          const struct srdlab_request *send);

/* Takes any event of that host's. */
void message_log_add_event(struct message_log *log, const struct host *host,
                           const struct srdlab_event *event);

/* NULL if none has that id. */
const struct logged_message *message_log_find(const struct message_log *log, uint64_t id);

/* Whether those bytes hold a part of the message, as it was posted. */
bool message_is_in(const struct logged_message *message, struct srdlab_bytes bytes);

#endif
