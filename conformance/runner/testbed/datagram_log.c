#include "datagram_log.h"

enum {
    MAX_SIZE_OF_LOG = 32 << 20,
};

static size_t size_of(const struct datagram_entry *entry)
{
    return sizeof *entry + g_bytes_get_size(entry->bytes);
}

static void free_entry(void *pointer)
{
    struct datagram_entry *entry = pointer;

    g_bytes_unref(entry->bytes);
    g_free(entry->drop);
    g_free(entry);
}

void datagram_log_clear(struct datagram_log *log)
{
    g_queue_clear_full(&log->entries, free_entry);
}

void datagram_log_add(struct datagram_log *log, struct datagram_entry entry)
{
    g_queue_push_tail(&log->entries, g_memdup2(&entry, sizeof entry));
    log->size += size_of(&entry);
    while (log->size > MAX_SIZE_OF_LOG) {
        struct datagram_entry *oldest = g_queue_pop_head(&log->entries);

        log->size -= size_of(oldest);
        log->complete_from = oldest->time + 1;
        free_entry(oldest);
    }
}
