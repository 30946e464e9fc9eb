#include "explain.h"

#include "common/text.h"

#include <inttypes.h>

enum {
    MAX_CAUSES_SHOWN = 3,
    MAX_MESSAGES_SEARCHED = 4096, /* for one that a damaged delivery resembles */
};

/* Which datagrams to count. */
struct query {
    const struct host *from;
    const struct host *to;
    uint64_t since;
    uint64_t until;
    const struct logged_message *message; /* if not NULL, only those that hold a part of it */
};

struct tally {
    uint64_t sent;
    uint64_t first_frame;
    uint64_t last_sent_at;
    uint64_t arrived;
    uint64_t first_arrived_at;
    uint64_t damaged; /* of those that arrived */
    uint64_t dropped;
    uint64_t dropped_otherwise;
    struct {
        const char *text;
        uint64_t count;
    } causes[MAX_CAUSES_SHOWN];
};

static struct label show(uint64_t time)
{
    return units_show_time(time);
}

static bool matches(const struct query *query, const struct datagram_entry *entry)
{
    struct srdlab_bytes bytes = {g_bytes_get_data(entry->bytes, NULL),
                                 g_bytes_get_size(entry->bytes)};

    return entry->from == query->from && entry->to == query->to && entry->time <= query->until &&
           (!query->message || message_is_in(query->message, bytes));
}

static void count_drop(struct tally *tally, const char *cause)
{
    size_t i = 0;

    tally->dropped++;
    while (i < MAX_CAUSES_SHOWN && tally->causes[i].text && !text_is(tally->causes[i].text, cause))
        i++;
    if (i == MAX_CAUSES_SHOWN) {
        tally->dropped_otherwise++;
        return;
    }
    tally->causes[i].text = cause;
    tally->causes[i].count++;
}

static void count_entry(struct tally *tally, const struct datagram_entry *entry)
{
    if (entry->stage == DATAGRAM_DROPPED) {
        count_drop(tally, entry->drop);
    } else if (entry->stage == DATAGRAM_ARRIVED) {
        tally->first_arrived_at = tally->arrived == 0 ? entry->time : tally->first_arrived_at;
        tally->arrived++;
    } else {
        tally->first_frame = tally->sent == 0 ? entry->frame : tally->first_frame;
        tally->last_sent_at = entry->time;
        tally->sent++;
    }
}

/* What was sent before the query's time does not count, even if it arrives later. A datagram that
 * arrives as none was sent has been damaged, unless the log lacks its sending. */
static struct tally tally_of(const struct datagram_log *log, struct query query)
{
    g_autoptr(GHashTable) sent = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    g_autoptr(GHashTable) earlier = g_hash_table_new(g_bytes_hash, g_bytes_equal);
    bool knows_all_sent = query.message && query.since >= log->complete_from;
    struct tally tally = {0};

    for (const GList *link = log->entries.head; link; link = link->next) {
        const struct datagram_entry *entry = link->data;

        if (!matches(&query, entry))
            continue;
        if (entry->stage == DATAGRAM_SENT)
            g_hash_table_add(entry->time < query.since ? earlier : sent, entry->bytes);
        bool was_sent = g_hash_table_contains(sent, entry->bytes);

        if (entry->time < query.since ||
            (!was_sent && g_hash_table_contains(earlier, entry->bytes)))
            continue;
        count_entry(&tally, entry);
        tally.damaged += knows_all_sent && !was_sent && entry->stage == DATAGRAM_ARRIVED;
    }
    return tally;
}

static void append_drops(GString *text, const struct tally *tally)
{
    if (tally->dropped == 0)
        return;
    g_string_append(text, " The network dropped");
    for (size_t i = 0; i < MAX_CAUSES_SHOWN && tally->causes[i].text; i++)
        g_string_append_printf(text, "%s %" PRIu64 " (%s)", i > 0 ? "," : "",
                               tally->causes[i].count, tally->causes[i].text);
    if (tally->dropped_otherwise > 0)
        g_string_append_printf(text, " and %" PRIu64 " more", tally->dropped_otherwise);
    g_string_append_c(text, '.');
}

static void append_arrivals(GString *text, const struct tally *tally)
{
    if (tally->arrived == 0) {
        g_string_append(text, " None arrived.");
        return;
    }
    g_string_append_printf(text, " %" PRIu64 " arrived, %sat %s", tally->arrived,
                           tally->arrived > 1 ? "the first " : "",
                           show(tally->first_arrived_at).text);
    if (tally->damaged > 0)
        g_string_append_printf(text, ", and the network had damaged %" PRIu64, tally->damaged);
    g_string_append_c(text, '.');
}

/* Continues a sentence such as "Host a sent its bytes in". */
static void append_tally(GString *text, const struct tally *tally)
{
    if (tally->sent == 0) {
        g_string_append(text, " 0 datagrams.");
        return;
    }
    if (tally->sent == 1)
        g_string_append_printf(text, " 1 datagram, its frame %" PRIu64 " at %s.",
                               tally->first_frame, show(tally->last_sent_at).text);
    else
        g_string_append_printf(text, " %" PRIu64 " datagrams, from its frame %" PRIu64 " until %s.",
                               tally->sent, tally->first_frame, show(tally->last_sent_at).text);
    append_drops(text, tally);
    append_arrivals(text, tally);
}

static void append_span(GString *text, const struct datagram_log *log, struct query query)
{
    query.since = MAX(query.since, log->complete_from);
    query.message = NULL;
    if (query.since > query.until)
        return;
    struct tally tally = tally_of(log, query);

    g_string_append_printf(text, "\nFrom %s ", show(query.since).text);
    if (query.until == NEVER)
        g_string_append(text, "on");
    else
        g_string_append_printf(text, "to %s", show(query.until).text);
    g_string_append_printf(text, ", the traffic from %s to %s was", query.from->name,
                           query.to->name);
    append_tally(text, &tally);
}

static const struct host *latest_peer(const struct message_log *log, const struct host *host,
                                      const struct host *otherwise)
{
    for (guint i = log->messages->len; i-- > 0;) {
        const struct logged_message *message = log->messages->pdata[i];

        if (message->from == host)
            return message->to;
    }
    return otherwise;
}

void explain_traffic(GString *text, const struct evidence *evidence, const struct host *host,
                     const struct host *otherwise, uint64_t since)
{
    const struct host *peer = latest_peer(evidence->messages, host, otherwise);

    if (!evidence->sees_packets)
        return;
    append_span(text, &evidence->datagrams, (struct query){host, peer, since, NEVER, NULL});
    append_span(text, &evidence->datagrams, (struct query){peer, host, since, NEVER, NULL});
}

/* A stack may encrypt or recode a message, or never have sent it. Then only the time can tell which
 * datagrams are its. The way back matters once some of them have arrived. */
static void append_datagrams(GString *text, const struct datagram_log *log,
                             const struct logged_message *message)
{
    struct query query = {message->from, message->to, message->posted_at, NEVER, message};
    struct tally tally = tally_of(log, query);

    query.until = message->has_failed ? message->completed_at : NEVER;
    if (log->complete_from > message->posted_at)
        g_string_append_printf(text, "\nThe datagrams from before %s are no longer known.",
                               show(log->complete_from).text);
    if (tally.sent > 0) {
        g_string_append_printf(text, "\nHost %s sent its bytes in", message->from->name);
        append_tally(text, &tally);
    } else {
        g_string_append(text, "\nNo datagram shows its bytes.");
        append_span(text, log, query);
    }
    query.from = message->to;
    query.to = message->from;
    if (tally.sent == 0 || tally.arrived > 0)
        append_span(text, log, query);
}

static void append_outcome(GString *text, const struct logged_message *message)
{
    if (message->delivered_at == NEVER)
        g_string_append(text, ", and has not been delivered.");
    else
        g_string_append_printf(text, ", and delivered at %s.", show(message->delivered_at).text);
    if (message->has_failed)
        g_string_append_printf(text, " Its sender gave it up at %s.",
                               show(message->completed_at).text);
    else if (message->completed_at == NEVER && message->delivered_at != NEVER)
        g_string_append(text, " Its sender has not reported on it.");
}

static void append_message(GString *text, const struct evidence *evidence,
                           const struct logged_message *message)
{
    g_string_append_printf(
        text, "\nMessage %" PRIu64 " (%" PRIu64 " %s, from %s to %s) was posted at %s",
        message->key.number, message->size, message->size == 1 ? "byte" : "bytes",
        message->from->name, message->to->name, show(message->posted_at).text);
    append_outcome(text, message);
    if (evidence->sees_packets)
        append_datagrams(text, &evidence->datagrams, message);
}

void explain_message(GString *text, const struct evidence *evidence, uint64_t id)
{
    const struct logged_message *message = message_log_find(evidence->messages, id);

    if (message)
        append_message(text, evidence, message);
}

static bool is_in_state(const struct logged_message *message, enum message_state state)
{
    bool is_forgotten = message->sender_starts != message->from->starts;

    if (state == MESSAGE_UNDELIVERED)
        return message->delivered_at == NEVER && !is_forgotten;
    if (state == MESSAGE_PENDING)
        return message->completed_at == NEVER && !is_forgotten;
    return message->has_failed;
}

static GPtrArray *messages_in_state(const struct message_log *log, guint first,
                                    enum message_state state)
{
    GPtrArray *found = g_ptr_array_new();

    for (guint i = first; i < log->messages->len; i++) {
        if (is_in_state(log->messages->pdata[i], state))
            g_ptr_array_add(found, log->messages->pdata[i]);
    }
    return found;
}

bool explain_messages(GString *text, const struct evidence *evidence, enum message_state state)
{
    static const char *const phrases[] = {
        [MESSAGE_UNDELIVERED] = "have not been delivered",
        [MESSAGE_PENDING] = "have no outcome",
        [MESSAGE_FAILED] = "were given up",
    };
    const struct message_log *log = evidence->messages;
    g_autoptr(GPtrArray) recent = messages_in_state(log, log->marked, state);
    g_autoptr(GPtrArray) all = messages_in_state(log, 0, state);
    const GPtrArray *found = recent->len > 0 ? recent : all;

    if (found->len > 1)
        g_string_append_printf(text, "\n%u messages %s. These are the first and the last.",
                               found->len, phrases[state]);
    if (found->len > 0)
        append_message(text, evidence, found->pdata[0]);
    if (found->len > 1)
        append_message(text, evidence, found->pdata[found->len - 1]);
    return found->len > 0;
}

void explain_damage(GString *text, const struct evidence *evidence, const struct host *receiver,
                    struct srdlab_bytes delivered)
{
    const GPtrArray *messages = evidence->messages->messages;
    guint oldest = messages->len - MIN(messages->len, MAX_MESSAGES_SEARCHED);

    delivered.size = MIN(delivered.size, USUAL_MTU);
    for (guint i = messages->len; i-- > oldest;) {
        const struct logged_message *message = messages->pdata[i];

        if (!message_is_in(message, delivered))
            continue;
        g_string_append_printf(text, "\nHost %s's bytes hold a part of message %" PRIu64 ".",
                               receiver->name, message->key.number);
        append_message(text, evidence, message);
        return;
    }
}
