#include "journal.h"

#include "capture/write.h"
#include "common/address.h"
#include "common/text.h"
#include "iut/protocol.h"
#include "protocols/srd/codec/describe.h"
#include "runner/results/result.h"

#include <inttypes.h>
#include <string.h>

enum {
    MAX_BYTES = 1 << 30,
    EXCHANGE_LENGTH = 24,
};

enum entry_kind {
    ENTRY_CALL,
    ENTRY_OUTPUT,
    ENTRY_NOTE,
    ENTRY_DROP,
};

struct entry {
    enum entry_kind kind;
    const char *host;
    uint64_t time;
    uint64_t frame;
    GBytes *bytes; /* the data, or the text of a note or a drop */
    union {
        struct srdlab_request request;
        struct srdlab_event event;
        const GBytes *dropped; /* only to find the output that has it */
    };
};

struct journal {
    GPtrArray *entries;
    size_t size;
    bool has_own_format;
};

struct first_psn {
    struct key key; /* the token */
    uint64_t psn;
};

static void free_entry(void *pointer)
{
    struct entry *entry = pointer;

    g_bytes_unref(entry->bytes);
    g_free(entry);
}

struct journal *journal_new(bool has_own_format)
{
    struct journal *journal = g_new0(struct journal, 1);

    journal->entries = g_ptr_array_new_with_free_func(free_entry);
    journal->has_own_format = has_own_format;
    return journal;
}

void journal_free(struct journal *journal)
{
    g_ptr_array_unref(journal->entries);
    g_free(journal);
}

static void add(struct journal *journal, const struct entry *entry)
{
    journal->size += sizeof *entry + g_bytes_get_size(entry->bytes);
    if (journal->size <= MAX_BYTES)
        g_ptr_array_add(journal->entries, g_memdup2(entry, sizeof *entry));
    else
        g_bytes_unref(entry->bytes);
}

void journal_call(struct journal *journal, const char *host, uint64_t frame,
                  const struct srdlab_request *request)
{
    GBytes *bytes = g_bytes_new(request->data.data, request->data.size);

    add(journal,
        &(struct entry){ENTRY_CALL, host, request->now, frame, bytes, .request = *request});
}

void journal_output(struct journal *journal, const char *host, uint64_t time, uint64_t frame,
                    const struct iut_output *output)
{
    GBytes *bytes = g_bytes_ref(output->bytes);

    add(journal, &(struct entry){ENTRY_OUTPUT, host, time, frame, bytes, .event = output->event});
}

void journal_note(struct journal *journal, uint64_t time, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    GBytes *bytes = g_bytes_new_take(text, strlen(text) + 1);

    add(journal, &(struct entry){.kind = ENTRY_NOTE, .host = "", .time = time, .bytes = bytes});
}

void journal_drop(struct journal *journal, uint64_t time, const GBytes *packet, const char *cause,
                  const char *place)
{
    char *text = g_strdup_printf("%s at %s", cause, place);
    GBytes *bytes = g_bytes_new_take(text, strlen(text) + 1);

    add(journal, &(struct entry){ENTRY_DROP, "", time, 0, bytes, .dropped = packet});
}

static struct srdlab_bytes bytes_of(const struct entry *entry)
{
    return (struct srdlab_bytes){g_bytes_get_data(entry->bytes, NULL),
                                 g_bytes_get_size(entry->bytes)};
}

static enum ecn_codepoint ecn_of(const struct entry *entry)
{
    return ecn_from_bits(entry->kind == ENTRY_CALL ? entry->request.ecn : entry->event.ecn);
}

static uint8_t protocol_of(const struct entry *entry)
{
    return (uint8_t)(entry->kind == ENTRY_CALL ? entry->request.protocol : entry->event.protocol);
}

static void describe_route(GString *text, const struct entry *entry)
{
    bool is_arrival = entry->kind == ENTRY_CALL;
    const struct srdlab_address *peer =
        is_arrival ? &entry->request.address : &entry->event.address;

    g_string_append_printf(text, "frame %" PRIu64 " ", entry->frame);
    if (protocol_of(entry))
        g_string_append_printf(text, "%s %s protocol=%u ", is_arrival ? "<-" : "->",
                               address_show_ip(peer).text, protocol_of(entry));
    else if (is_arrival)
        g_string_append_printf(text, "<- %s ", address_show(peer).text);
    else
        g_string_append_printf(text, "-> %s port=%" PRIu64 " ", address_show(peer).text,
                               entry->event.source_port);
    if (ecn_of(entry) != ECN_NOT_ECT)
        g_string_append_printf(text, "ecn=%s ", ecn_name(ecn_of(entry)));
}

/* `first_psns` has each context's first PSN, to show PSNs relative to it. If it is NULL, the packet
 * is shown as bytes. */
static void describe_packet(GString *text, const struct entry *entry, GHashTable *first_psns)
{
    struct wire_packet packet;
    const char *problem = wire_decode(bytes_of(entry), &packet);

    if (problem || !first_psns) {
        if (first_psns)
            g_string_append_printf(text, "malformed (%s) ", problem);
        wire_describe_bytes(text, bytes_of(entry));
        return;
    }
    struct first_psn *first = key_table_find(first_psns, NULL, packet.f[F_TOKEN]);

    if (!first && packet.type == WIRE_GRANT) {
        first = key_table_get(first_psns, NULL, packet.f[F_TOKEN], sizeof *first);
        first->psn = packet.f[F_PSN];
    }
    wire_describe(text, &packet, first ? first->psn : NEVER);
}

/* Shows a request or event with the adapter protocol's member names. */
static void describe_message(GString *text, const struct entry *entry)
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
            g_string_append_printf(text, " status=%s", wire_status_name(entry->event.status).text);
        else
            g_string_append_printf(text, " %s=%s", key, dump);
    }
    if (bytes_of(entry).size > 0) {
        g_string_append(text, " data=");
        wire_describe_bytes(text, bytes_of(entry));
    }
}

/* `outputs` has the entries of the outputs so far, by the address of their bytes. */
static void describe_drop(GString *text, const struct entry *entry, GHashTable *outputs)
{
    const struct entry *sent = g_hash_table_lookup(outputs, entry->dropped);

    if (sent)
        g_string_append_printf(text, "# dropped frame %" PRIu64 " of %s", sent->frame, sent->host);
    else
        g_string_append(text, "# dropped a packet");
    g_string_append_printf(text, ": %s", (const char *)bytes_of(entry).data);
}

char *journal_transcript(const struct journal *journal)
{
    GString *text = g_string_new(NULL);
    g_autoptr(GHashTable) outputs = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) first_psns = key_table_new(g_free);

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        g_string_append_printf(text, "%3" PRIu64 ".%09" PRIu64 " %-4s ", entry->time / SECOND,
                               entry->time % SECOND, entry->host);
        if (entry->kind == ENTRY_OUTPUT)
            g_hash_table_insert(outputs, entry->bytes, (void *)entry);
        if (entry->frame > 0)
            describe_route(text, entry);
        if (entry->kind == ENTRY_NOTE)
            g_string_append_printf(text, "# %s", (const char *)bytes_of(entry).data);
        else if (entry->kind == ENTRY_DROP)
            describe_drop(text, entry, outputs);
        else if (entry->frame > 0)
            describe_packet(text, entry, journal->has_own_format ? NULL : first_psns);
        else
            describe_message(text, entry);
        g_string_append_c(text, '\n');
    }
    if (journal->size > MAX_BYTES)
        g_string_append(text, "# this and the capture end here, at the limit of 1 GiB\n");
    return g_string_free(text, false);
}

static enum direction direction_of(const struct entry *entry)
{
    if (entry->frame == 0)
        return DIRECTION_LOCAL;
    return entry->kind == ENTRY_CALL ? DIRECTION_IN : DIRECTION_OUT;
}

/* One past the host's entry with that frame, or else its last one by that time. */
static guint end_of_exchange(const struct journal *journal, const char *host, uint64_t time,
                             uint64_t frame)
{
    guint end = 0;

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->host == host && frame > 0 && entry->frame == frame)
            return i + 1;
        if (entry->host == host && entry->time <= time)
            end = i + 1;
    }
    return end;
}

GPtrArray *journal_exchange(const struct journal *journal, const char *host, uint64_t time,
                            uint64_t frame)
{
    g_autoptr(GHashTable) first_psns = key_table_new(g_free);
    guint end = end_of_exchange(journal, host, time, frame);
    GPtrArray *events = g_ptr_array_new_with_free_func(exchange_event_free);

    for (guint i = 0; i < end; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->host != host)
            continue;
        g_autoptr(GString) text = g_string_new(NULL);

        if (entry->frame > 0) {
            g_string_append_printf(text, "#%" PRIu64 " %s", entry->frame,
                                   ecn_of(entry) == ECN_CE ? "ecn=ce " : "");
            describe_packet(text, entry, journal->has_own_format ? NULL : first_psns);
        } else {
            describe_message(text, entry);
        }
        g_ptr_array_add(events, SCHEMA_NEW(exchange_event, entry->time, direction_of(entry),
                                           result_text(text->str), .marked = i + 1 == end));
        if (events->len > EXCHANGE_LENGTH)
            g_ptr_array_remove_index(events, 0);
    }
    return events;
}

bool journal_write_capture(const struct journal *journal, const char *host,
                           const struct srdlab_address *address, const char *path, GError **error)
{
    g_autoptr(GArray) datagrams = g_array_new(false, false, sizeof(struct timed_datagram));

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];
        struct timed_datagram datagram = {entry->time, *address, *address, bytes_of(entry),
                                          .ecn = ECN_NOT_ECT};

        if (entry->host != host || entry->frame == 0)
            continue;
        datagram.ecn = ecn_of(entry);
        datagram.protocol = protocol_of(entry);
        if (entry->kind == ENTRY_CALL) {
            datagram.from = entry->request.address;
            if (entry->request.dest_port != SRDLAB_NONE)
                datagram.to.port = (uint16_t)entry->request.dest_port;
        } else {
            datagram.from.port = (uint16_t)entry->event.source_port;
            datagram.to = entry->event.address;
        }
        g_array_append_val(datagrams, datagram);
    }
    return capture_write(path, datagrams, error);
}
