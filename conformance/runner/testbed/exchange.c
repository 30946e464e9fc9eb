/* The events of a journal that led up to a finding, for a ladder diagram. */
#include "journal_entry.h"

#include "common/address.h"
#include "runner/results/result.h"

#include <inttypes.h>

enum {
    EXCHANGE_LENGTH = 24,
};

static bool concerns(const struct journal *journal, const struct entry *entry,
                     const struct host *host)
{
    if (entry->kind != ENTRY_CALL && entry->kind != ENTRY_OUTPUT)
        return false;
    return entry->host == host ||
           (entry->drop && journal_host_at(journal, entry_peer(entry)) == host);
}

/* One past the entry with the finding's frame, or else past the last one by its time. */
static guint end_of_exchange(const struct journal *journal, const struct finding *finding)
{
    guint end = 0;

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->host == finding->host && finding->frame > 0 && entry->frame == finding->frame)
            return i + 1;
        if (entry->time <= finding->time && concerns(journal, entry, finding->host))
            end = i + 1;
    }
    return end;
}

/* Where something failed to happen, or a count is wrong, the last event is innocent. */
static bool is_at_fault(const struct entry *last, const struct finding *finding)
{
    if (finding->is_statistical || last->host != finding->host)
        return false;
    if (finding->frame > 0)
        return last->frame == finding->frame;
    return finding->is_from_monitor && last->kind == ENTRY_OUTPUT && last->frame == 0 &&
           last->time == finding->time;
}

static struct exchange_event *event_of(const struct journal *journal, const struct entry *entry,
                                       const struct host *host, GHashTable *memory)
{
    struct exchange_event *event = SCHEMA_NEW(exchange_event, .time_ns = entry->time);
    g_autoptr(GString) text = g_string_new(NULL);
    bool is_own = entry->host == host;

    if (entry->frame > 0) {
        event->direction = is_own && entry->kind == ENTRY_OUTPUT ? DIRECTION_OUT : DIRECTION_IN;
        event->peer =
            g_strdup(is_own ? journal_name_of(journal, entry_peer(entry)).text : entry->host->name);
        event->dropped = entry->drop ? g_strdup(entry_text(entry->drop)) : NULL;
        g_string_append_printf(text, "%s#%" PRIu64 " %s", is_own ? "" : entry->host->name,
                               entry->frame, entry_ecn(entry) == ECN_CE ? "ecn=ce " : "");
    }
    entry_describe(text, journal, entry, memory);
    event->text = result_text(text->str);
    return event;
}

GPtrArray *journal_exchange(const struct journal *journal, const struct finding *finding)
{
    g_autoptr(GHashTable) memory = key_table_new(g_free);
    guint end = end_of_exchange(journal, finding);
    GPtrArray *events = g_ptr_array_new_with_free_func(exchange_event_free);

    for (guint i = 0; i < end; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (!concerns(journal, entry, finding->host))
            continue;
        struct exchange_event *event = event_of(journal, entry, finding->host, memory);

        event->marked = i + 1 == end && is_at_fault(entry, finding);
        g_ptr_array_add(events, event);
        if (events->len > EXCHANGE_LENGTH)
            g_ptr_array_remove_index(events, 0);
    }
    return events;
}
