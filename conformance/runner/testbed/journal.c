#include "journal_entry.h"

#include "capture/write.h"
#include "common/address.h"

#include <string.h>

enum {
    MAX_BYTES = 1 << 30,
};

static void free_entry(void *pointer)
{
    struct entry *entry = pointer;

    g_bytes_unref(entry->bytes);
    g_free(entry);
}

struct journal *journal_new(const struct journal_options *options)
{
    struct journal *journal = g_new0(struct journal, 1);

    journal->options = *options;
    journal->entries = g_ptr_array_new_with_free_func(free_entry);
    journal->sent = g_hash_table_new(NULL, NULL);
    return journal;
}

void journal_free(struct journal *journal)
{
    g_hash_table_unref(journal->sent);
    g_ptr_array_unref(journal->entries);
    g_free(journal);
}

bool journal_is_full(const struct journal *journal)
{
    return journal->size > MAX_BYTES;
}

const struct host *journal_host_at(const struct journal *journal,
                                   const struct srdlab_address *address)
{
    return host_with_ip(journal->options.hosts, journal->options.host_count, address);
}

struct label journal_name_of(const struct journal *journal, const struct srdlab_address *address)
{
    const struct host *host = journal_host_at(journal, address);
    struct label name = address_show_ip(address);

    if (host)
        g_strlcpy(name.text, host->name, sizeof name.text);
    return name;
}

/* Returns the journal's copy, or NULL if it is full. */
static struct entry *add(struct journal *journal, const struct entry *entry)
{
    journal->size += sizeof *entry + g_bytes_get_size(entry->bytes);
    if (journal_is_full(journal)) {
        g_bytes_unref(entry->bytes);
        return NULL;
    }
    struct entry *copy = g_memdup2(entry, sizeof *entry);

    g_ptr_array_add(journal->entries, copy);
    return copy;
}

void journal_call(struct journal *journal, const struct host *host, uint64_t frame,
                  const struct srdlab_request *request)
{
    GBytes *bytes = g_bytes_new(request->data.data, request->data.size);

    add(journal,
        &(struct entry){ENTRY_CALL, host, request->now, frame, bytes, .request = *request});
}

void journal_output(struct journal *journal, const struct host *host, uint64_t frame,
                    const struct iut_output *output)
{
    struct entry *entry =
        add(journal, &(struct entry){ENTRY_OUTPUT, host, host->clock, frame,
                                     g_bytes_ref(output->bytes), .event = output->event});

    if (entry && frame > 0)
        g_hash_table_insert(journal->sent, entry->bytes, entry);
}

void journal_inferred(struct journal *journal, const struct host *host,
                      const struct iut_output *completion)
{
    add(journal, &(struct entry){ENTRY_INFERRED, host, host->clock, 0,
                                 g_bytes_ref(completion->bytes), .event = completion->event});
}

void journal_note(struct journal *journal, uint64_t time, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    GBytes *bytes = g_bytes_new_take(text, strlen(text) + 1);

    add(journal, &(struct entry){.kind = ENTRY_NOTE, .time = time, .bytes = bytes});
}

void journal_drop(struct journal *journal, uint64_t time, const GBytes *packet, const char *cause,
                  const char *place)
{
    char *text = g_strdup_printf("%s at %s", cause, place);
    GBytes *bytes = g_bytes_new_take(text, strlen(text) + 1);
    struct entry *sent = g_hash_table_lookup(journal->sent, packet);
    const struct entry *drop =
        add(journal, &(struct entry){ENTRY_DROP, NULL, time, 0, bytes, .dropped = sent});

    if (sent && drop)
        sent->drop = drop;
}

struct logged_packet entry_packet(const struct entry *entry)
{
    const struct host *host = entry->host;
    struct logged_packet packet = {host->index,   entry->frame,  entry->time,
                                   host->address, host->address, entry_bytes(entry)};

    if (entry->kind == ENTRY_CALL) {
        packet.from = entry->request.address;
        if (entry->request.dest_port != SRDLAB_NONE)
            packet.to.port = (uint16_t)entry->request.dest_port;
    } else {
        packet.from.port = (uint16_t)entry->event.source_port;
        packet.to = entry->event.address;
    }
    return packet;
}

bool journal_write_capture(const struct journal *journal, const struct host *host, const char *path,
                           GError **error)
{
    g_autoptr(GArray) datagrams = g_array_new(false, false, sizeof(struct timed_datagram));

    for (guint i = 0; i < journal->entries->len; i++) {
        const struct entry *entry = journal->entries->pdata[i];

        if (entry->host != host || entry->frame == 0)
            continue;
        struct logged_packet packet = entry_packet(entry);
        struct timed_datagram datagram = {packet.time,  packet.from,      packet.to,
                                          packet.bytes, entry_ecn(entry), entry_protocol(entry)};

        g_array_append_val(datagrams, datagram);
    }
    return capture_write(path, datagrams, error);
}
