/* Shared by the files that keep a journal and those that read it. */
#ifndef TESTBED_JOURNAL_ENTRY_H
#define TESTBED_JOURNAL_ENTRY_H

#include "common/ecn.h"
#include "journal.h"

enum entry_kind {
    ENTRY_CALL,
    ENTRY_OUTPUT,
    ENTRY_INFERRED, /* a completion that the monitor made up for a stack that gives none */
    ENTRY_NOTE,
    ENTRY_DROP,
};

struct entry {
    enum entry_kind kind;
    const struct host *host; /* NULL for a note or a drop */
    uint64_t time;
    uint64_t frame;
    GBytes *bytes;            /* the data, or the text of a note or a drop */
    const struct entry *drop; /* of a packet that was sent; or NULL */
    union {
        struct srdlab_request request;
        struct srdlab_event event;
        const struct entry *dropped; /* NULL if the network had changed the packet */
    };
};

struct journal {
    struct journal_options options;
    GPtrArray *entries;
    GHashTable *sent; /* the entries of packets, by the address of their bytes */
    size_t size;
};

static inline struct srdlab_bytes entry_bytes(const struct entry *entry)
{
    return (struct srdlab_bytes){g_bytes_get_data(entry->bytes, NULL),
                                 g_bytes_get_size(entry->bytes)};
}

static inline const char *entry_text(const struct entry *entry)
{
    return g_bytes_get_data(entry->bytes, NULL);
}

/* These three are of a packet. */
static inline const struct srdlab_address *entry_peer(const struct entry *entry)
{
    return entry->kind == ENTRY_CALL ? &entry->request.address : &entry->event.address;
}

static inline enum ecn_codepoint entry_ecn(const struct entry *entry)
{
    return ecn_from_bits(entry->kind == ENTRY_CALL ? entry->request.ecn : entry->event.ecn);
}

static inline uint8_t entry_protocol(const struct entry *entry)
{
    return (uint8_t)(entry->kind == ENTRY_CALL ? entry->request.protocol : entry->event.protocol);
}

bool journal_is_full(const struct journal *journal);

/* The host with that IP address, whatever the port; or NULL. */
const struct host *journal_host_at(const struct journal *journal,
                                   const struct srdlab_address *address);

/* Its name, or else the IP address. */
struct label journal_name_of(const struct journal *journal, const struct srdlab_address *address);

struct logged_packet entry_packet(const struct entry *entry);

/* Appends what a packet, request or event holds. `memory` is a key table for the codec. */
void entry_describe(GString *text, const struct journal *journal, const struct entry *entry,
                    GHashTable *memory);

#endif
