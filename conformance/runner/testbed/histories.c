/* The histories of a test's packets and messages, from its journal. */
#include "journal_entry.h"

#include "iut/protocol.h"

enum {
    /* A report may have hundreds of failures, and has to stay quick to open. */
    MOST_ROWS = 40000,
};

static struct history *history_of_psns(const struct journal *journal)
{
    const struct journal_options *options = &journal->options;
    g_autoptr(GArray) hosts = g_array_new(false, false, sizeof(struct logged_host));
    g_autoptr(GArray) packets = g_array_new(false, false, sizeof(struct logged_packet));

    for (unsigned i = 0; i < options->host_count; i++) {
        const struct host *host = &options->hosts[i];
        struct logged_host logged = {host->name, host->address, host->iut != NULL};

        g_array_append_val(hosts, logged);
    }
    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->frame == 0)
            continue;
        struct logged_packet packet = entry_packet(entry);

        g_array_append_val(packets, packet);
    }
    return options->codec->history(
        &(struct packet_log){hosts, packets, options->extensions, MOST_ROWS});
}

/* Adds what a host sent and, unless `end` is NULL, the entry that settled it. */
static void add_pair(struct history *history, const struct entry *start, const struct entry *end,
                     struct history_row row)
{
    struct history_flow *flow = history_flow(history, start->host->index);

    if (!flow)
        return;
    if (!flow->name)
        flow->name = g_strconcat("from ", start->host->name, NULL);
    enum history_kind outcome = row.kind;

    row.time = start->time;
    row.kind = HISTORY_SENT;
    row.delay = end && outcome == HISTORY_ACCEPTED ? time_since(start->time, end->time) : NEVER;
    history_add(history, flow, row);
    if (end)
        history_add(history, flow,
                    (struct history_row){MAX(end->time, start->time), row.frame, row.sequence,
                                         NEVER, -row.flight, .kind = (uint8_t)outcome});
}

/* Both passes go backwards, so that each start meets the first end after it. */
static struct history *history_of_datagrams(const struct journal *journal)
{
    static const struct history_words words = {
        "Datagrams",
        "Frame",
        "One-way delay",
        "Throughput",
        {"sent", [HISTORY_ACCEPTED] = "arrived", "dropped"},
    };
    struct history *history = history_new(&words, MOST_ROWS);
    g_autoptr(GHashTable) arrivals = g_hash_table_new(g_bytes_hash, g_bytes_equal);

    for (guint i = journal->entries->len; i-- > 0;) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->frame > 0 && entry->kind == ENTRY_CALL)
            g_hash_table_insert(arrivals, entry->bytes, (void *)entry);
        if (entry->frame == 0 || entry->kind != ENTRY_OUTPUT)
            continue;
        add_pair(history, entry,
                 entry->drop ? entry->drop : g_hash_table_lookup(arrivals, entry->bytes),
                 (struct history_row){.frame = entry->frame,
                                      .sequence = (int64_t)entry->frame,
                                      .flight = (int64_t)entry_bytes(entry).size,
                                      .port = (uint16_t)entry->event.source_port,
                                      .kind = entry->drop ? HISTORY_REJECTED : HISTORY_ACCEPTED,
                                      .is_lost = entry->drop != NULL});
    }
    return history;
}

static struct history *history_of_messages(const struct journal *journal)
{
    static const struct history_words words = {
        "Messages",
        "WR",
        "Time to completion",
        "Goodput",
        {"posted", [HISTORY_ACCEPTED] = "succeeded", "failed"},
    };
    struct history *history = history_new(&words, MOST_ROWS);
    g_autoptr(GHashTable) completions = g_hash_table_new(g_int64_hash, g_int64_equal);

    for (guint i = journal->entries->len; i-- > 0;) {
        struct entry *entry = journal->entries->pdata[i];

        if ((entry->kind == ENTRY_OUTPUT || entry->kind == ENTRY_INFERRED) &&
            entry->event.event == SRDLAB_COMPLETED)
            g_hash_table_insert(completions, &entry->event.id, entry);
        if (entry->kind != ENTRY_CALL || !protocol_is_post(entry->request.op))
            continue;
        const struct entry *end = g_hash_table_lookup(completions, &entry->request.id);
        size_t size = entry_bytes(entry).size;

        add_pair(history, entry, end,
                 (struct history_row){
                     .sequence = (int64_t)entry->request.id,
                     .flight = (int64_t)(size > 0 ? size : MIN(entry->request.length, UINT32_MAX)),
                     .kind = end && end->event.status == STATUS_SUCCESS ? HISTORY_ACCEPTED
                                                                        : HISTORY_REJECTED});
    }
    return history;
}

GPtrArray *journal_histories(const struct journal *journal)
{
    GPtrArray *histories = g_ptr_array_new_with_free_func(history_free);

    g_ptr_array_add(histories, journal->options.codec ? history_of_psns(journal)
                                                      : history_of_datagrams(journal));
    g_ptr_array_add(histories, history_of_messages(journal));
    for (guint i = 0; i < histories->len; i++)
        history_sort(histories->pdata[i]);
    return histories;
}
