/* The histories of a test's packets and messages, from its journal. */
#include "journal_entry.h"

#include "protocols/srd/flows/psn_history.h"

#include <inttypes.h>

enum {
    /* A report may have hundreds of failures, and has to stay quick to open. */
    MOST_ROWS = 40000,
};

struct psn_pass {
    const struct journal *journal;
    struct history *history;
};

/* A host that sends, or else the IUT to which a scripted peer does. */
static const struct host *viewpoint(const struct journal *journal,
                                    const struct srdlab_address *sender,
                                    const struct srdlab_address *receiver)
{
    const struct host *host = journal_host_at(journal, sender);

    return host && host->iut ? host : journal_host_at(journal, receiver);
}

static void on_psn_final(void *owner, const struct context *context,
                         const struct psn_record *record)
{
    const struct psn_pass *pass = owner;
    const struct journal *journal = pass->journal;
    guint known = pass->history->flows->len;
    struct history_flow *flow = psn_history_add(pass->history, context, record);

    if (!flow || flow->index < known)
        return;
    flow->host = g_strdup(viewpoint(journal, &context->sender, &context->receiver)->name);
    g_free(flow->name);
    flow->name = g_strdup_printf("%s to %s, with the frame numbers of %s",
                                 journal_name_of(journal, &context->sender).text,
                                 journal_name_of(journal, &context->receiver).text, flow->host);
}

static void track_packet(struct flow_tracker *tracker, const struct journal *journal,
                         const struct entry *entry)
{
    bool is_arrival = entry->kind == ENTRY_CALL;
    struct observation seen = {
        .frame = entry->frame,
        .time = entry->time,
        .from = is_arrival ? *entry_peer(entry) : entry->host->address,
        .to = is_arrival ? entry->host->address : *entry_peer(entry),
        .port = (uint16_t)(is_arrival ? entry_peer(entry)->port : entry->event.source_port),
        .bytes = entry_bytes(entry),
    };

    if (wire_decode_with(seen.bytes, journal->options.extensions, &seen.packet))
        return;
    bool is_reply = wire_is_reply(seen.packet.type);

    seen.from.port = (uint16_t)seen.packet.f[F_SERVICE_PORT];
    if (viewpoint(journal, is_reply ? &seen.to : &seen.from, is_reply ? &seen.from : &seen.to) !=
        entry->host)
        return;
    flow_tracker_identify(tracker, &seen);
    flow_tracker_record(tracker, &seen);
}

static struct history *history_of_psns(const struct journal *journal)
{
    struct psn_pass pass = {journal, psn_history_new(MOST_ROWS)};
    struct flow_tracker *tracker =
        flow_tracker_new((struct flow_tracker_hooks){.on_psn_final = on_psn_final, .owner = &pass});

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->frame > 0)
            track_packet(tracker, journal, entry);
    }
    flow_tracker_close(tracker);
    flow_tracker_free(tracker);
    return pass.history;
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

static bool is_post(const struct entry *entry)
{
    return entry->kind == ENTRY_CALL &&
           (entry->request.op == SRDLAB_SEND || entry->request.op == SRDLAB_WRITE ||
            entry->request.op == SRDLAB_READ);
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
        if (!is_post(entry))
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

    g_ptr_array_add(histories, journal->options.has_own_format ? history_of_datagrams(journal)
                                                               : history_of_psns(journal));
    g_ptr_array_add(histories, history_of_messages(journal));
    for (guint i = 0; i < histories->len; i++)
        history_sort(histories->pdata[i]);
    return histories;
}
