#include "message_log.h"

#include "common/compare.h"
#include "protocols/monitor/digest.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD = sizeof(uint64_t),
    SAMPLE_INTERVAL = 256, /* bytes; less than any fragment but the last */
};

/* Messages that are alike are taken to be delivered in order. */
struct alike {
    struct key key; /* the receiver and a digest */
    GQueue messages;
};

static void free_alike(void *alike)
{
    g_queue_clear(&((struct alike *)alike)->messages);
    g_free(alike);
}

struct message_log *message_log_new(void)
{
    struct message_log *log = g_new0(struct message_log, 1);

    log->messages = g_ptr_array_new();
    log->by_id = key_table_new(g_free);
    log->undelivered = key_table_new(free_alike);
    return log;
}

void message_log_free(struct message_log *log)
{
    g_hash_table_unref(log->undelivered);
    g_hash_table_unref(log->by_id);
    g_ptr_array_unref(log->messages);
    g_free(log);
}

/* One for each interval, and the last word. */
static size_t samples_for(size_t size)
{
    return size < WORD ? 0 : (size - WORD) / SAMPLE_INTERVAL + 2;
}

static void take_samples(struct logged_message *message, struct srdlab_bytes data)
{
    message->sample_count = samples_for(data.size);
    for (size_t i = 0; i < message->sample_count; i++)
        memcpy(&message->samples[i], data.data + MIN(i * SAMPLE_INTERVAL, data.size - WORD), WORD);
    qsort(message->samples, message->sample_count, WORD, compare_numbers_at);
}

void message_log_add_post(struct message_log *log, const struct host *from, const struct host *to,
                          const struct srdlab_request *send)
{
    struct logged_message *message = key_table_get(
        log->by_id, NULL, send->id, sizeof *message + WORD * samples_for(send->data.size));
    struct alike *alike = key_table_get(log->undelivered, &to->address,
                                        digest_of(NULL, 0, send->data), sizeof *alike);

    message->from = from;
    message->to = to;
    message->sender_starts = from->starts;
    message->size = send->data.size;
    message->posted_at = send->now;
    message->delivered_at = NEVER;
    message->completed_at = NEVER;
    take_samples(message, send->data);
    g_ptr_array_add(log->messages, message);
    g_queue_push_tail(&alike->messages, message);
}

static void add_delivery(struct message_log *log, const struct host *host, struct srdlab_bytes data)
{
    struct alike *alike =
        key_table_find(log->undelivered, &host->address, digest_of(NULL, 0, data));

    if (!alike)
        return;
    struct logged_message *message = g_queue_pop_head(&alike->messages);

    message->delivered_at = host->clock;
    if (g_queue_is_empty(&alike->messages))
        g_hash_table_remove(log->undelivered, alike);
}

static void add_completion(struct message_log *log, const struct host *host,
                           const struct srdlab_event *completed)
{
    struct logged_message *message = key_table_find(log->by_id, NULL, completed->id);

    if (!message)
        return;
    message->completed_at = host->clock;
    message->has_failed = completed->status != 0;
}

void message_log_add_event(struct message_log *log, const struct host *host,
                           const struct srdlab_event *event)
{
    if (event->event == SRDLAB_RECEIVED && event->status == 0)
        add_delivery(log, host, event->data);
    else if (event->event == SRDLAB_COMPLETED)
        add_completion(log, host, event);
}

const struct logged_message *message_log_find(const struct message_log *log, uint64_t id)
{
    return key_table_find(log->by_id, NULL, id);
}

bool message_is_in(const struct logged_message *message, struct srdlab_bytes bytes)
{
    for (size_t at = 0; at + WORD <= bytes.size; at++) {
        uint64_t word;

        memcpy(&word, bytes.data + at, WORD);
        if (bsearch(&word, message->samples, message->sample_count, WORD, compare_numbers_at))
            return true;
    }
    return false;
}
