/* A journal's entries in words. */
#include "journal_entry.h"

#include "common/address.h"
#include "common/text.h"
#include "iut/protocol.h"

#include <inttypes.h>

static void describe_frame(GString *text, const struct entry *entry)
{
    bool is_arrival = entry->kind == ENTRY_CALL;
    const struct srdlab_address *peer = entry_peer(entry);

    g_string_append_printf(text, "frame %" PRIu64 " ", entry->frame);
    if (entry_protocol(entry))
        g_string_append_printf(text, "%s %s protocol=%u ", is_arrival ? "<-" : "->",
                               address_show_ip(peer).text, entry_protocol(entry));
    else if (is_arrival)
        g_string_append_printf(text, "<- %s ", address_show(peer).text);
    else
        g_string_append_printf(text, "-> %s port=%" PRIu64 " ", address_show(peer).text,
                               entry->event.source_port);
    if (entry_ecn(entry) != ECN_NOT_ECT)
        g_string_append_printf(text, "ecn=%s ", ecn_name(entry_ecn(entry)));
}

static void describe_packet(GString *text, const struct journal *journal, const struct entry *entry,
                            GHashTable *memory)
{
    const struct codec *codec = journal->options.codec;
    struct logged_packet packet = entry_packet(entry);
    const char *problem =
        codec ? codec->describe(text, &packet, journal->options.extensions, memory) : NULL;

    if (problem)
        g_string_append_printf(text, "malformed (%s) ", problem);
    if (problem || !codec)
        wire_describe_bytes(text, packet.bytes);
}

/* Shows a request or event with the adapter protocol's member names. */
static void describe_message(GString *text, const struct journal *journal,
                             const struct entry *entry)
{
    struct entry bare = *entry;
    const char *key;
    json_t *value;

    *(entry->kind == ENTRY_CALL ? &bare.request.data : &bare.event.data) = (struct srdlab_bytes){0};
    g_autoptr(json_t) json = entry->kind == ENTRY_CALL ? protocol_write_request(&bare.request)
                                                       : protocol_write_event(&bare.event);

    json_object_del(json, "now");
    json_object_del(json, "data");
    json_object_foreach (json, key, value) {
        g_autofree char *dump = json_dumps(value, JSON_ENCODE_ANY | JSON_COMPACT);

        if (text_is(key, "op") || text_is(key, "event"))
            g_string_append(text, json_string_value(value));
        else if (text_is(key, "status"))
            g_string_append_printf(
                text, " status=%s",
                journal->options.words->value_name(UNIT_STATUS, entry->event.status).text);
        else
            g_string_append_printf(text, " %s=%s", key, dump);
    }
    if (entry_bytes(entry).size > 0) {
        g_string_append(text, " data=");
        wire_describe_bytes(text, entry_bytes(entry));
    }
}

void entry_describe(GString *text, const struct journal *journal, const struct entry *entry,
                    GHashTable *memory)
{
    if (entry->frame > 0)
        describe_packet(text, journal, entry, memory);
    else
        describe_message(text, journal, entry);
}

static void describe_drop(GString *text, const struct entry *entry)
{
    const struct entry *sent = entry->dropped;

    if (sent)
        g_string_append_printf(text, "# dropped frame %" PRIu64 " of %s", sent->frame,
                               sent->host->name);
    else
        g_string_append(text, "# dropped a packet");
    g_string_append_printf(text, ": %s", entry_text(entry));
}

char *journal_transcript(const struct journal *journal)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) memory = key_table_new(g_free);

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->kind == ENTRY_INFERRED)
            continue;
        g_string_append_printf(text, "%3" PRIu64 ".%09" PRIu64 " %-4s ", entry->time / SECOND,
                               entry->time % SECOND, entry->host ? entry->host->name : "");
        if (entry->frame > 0)
            describe_frame(text, entry);
        if (entry->kind == ENTRY_NOTE)
            g_string_append_printf(text, "# %s", entry_text(entry));
        else if (entry->kind == ENTRY_DROP)
            describe_drop(text, entry);
        else
            entry_describe(text, journal, entry, memory);
        g_string_append_c(text, '\n');
    }
    if (journal_is_full(journal))
        g_string_append(text, "# this and the capture end here, at the limit of 1 GiB\n");
    return g_string_free(text, false);
}
