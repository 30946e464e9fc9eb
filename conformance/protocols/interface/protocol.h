/* What the runner knows of a protocol. It names no field but those of fields.h, so scenarios,
 * testbeds and reports serve every protocol that fills in this struct. */
#ifndef INTERFACE_PROTOCOL_H
#define INTERFACE_PROTOCOL_H

#include "capture/ip.h"
#include "common/profile.h"
#include "fields.h"
#include "own_keys.h"
#include "packet_log.h"
#include "protocols/monitor/monitor.h"

/* What the counts of a scenario need to know of a packet that an IUT sent. */
struct packet_summary {
    enum {
        SUMMARY_OTHER,
        SUMMARY_DATA,
        SUMMARY_GRANT, /* it lets a peer send */
    } kind;
    uint64_t connection; /* among those to one address; 0 for a grant that takes no table entry */
    uint64_t psn;
    uint64_t rdma_bytes; /* that it carries or asks for */
    uint64_t window;     /* of a grant */
};

/* The words of a scenario, and of the messages about it. */
struct vocabulary {
    const char *(*type_name)(unsigned type); /* NULL if there is no such type */
    struct field (*field)(unsigned field);
    const struct key_definition *own_keys; /* indexed by key, up to KEY_END */
    bool (*has_field)(unsigned type, unsigned field);
    bool (*is_data)(unsigned type);
    bool (*is_answer)(unsigned type);      /* to a data packet, whose PSN it has */
    bool (*gives_verdicts)(unsigned type); /* for `expect verdict` */
    bool (*constant)(const char *word, uint64_t *value);
    /* The same for a word that a scenario may also use as a name. It may be NULL. */
    bool (*unreserved_constant)(const char *word, uint64_t *value);
    /* For UNIT_STATUS, UNIT_VERDICT and UNIT_WORD. */
    struct label (*value_name)(enum unit unit, uint64_t value);
};

struct codec {
    /* False if the bytes are malformed. The body points into them. */
    bool (*decode)(struct srdlab_bytes bytes, struct wire_packet *packet);

    /* These keep a field in step with any flag for it. An absent `immediate` is SRDLAB_NONE. */
    uint64_t (*get)(const struct wire_packet *packet, unsigned field);
    void (*set)(struct wire_packet *packet, unsigned field, uint64_t value);

    /* Whether the packet is an acknowledgement that gives that PSN a verdict. */
    bool (*verdict_for)(const struct wire_packet *packet, uint64_t psn, uint64_t *verdict);

    /* Rewrites the checksum in the last four bytes, after a change. */
    void (*seal)(GByteArray *bytes, const struct srdlab_address *from,
                 const struct srdlab_address *to);

    ip_readdress_fn *readdress; /* NULL unless the checksum covers the IP header */

    struct packet_summary (*summarise)(const struct wire_packet *packet);

    /* Appends one line, or returns why the bytes are malformed. `memory` is a key table in which it
     * may keep what it learns from the packets of one test. */
    const char *(*describe)(GString *line, const struct logged_packet *packet, uint64_t extensions,
                            GHashTable *memory);

    struct history *(*history)(const struct packet_log *log);
};

/* The requirements that the runner cites or treats specially, by id. A list ends with NULL. */
struct rules {
    /* What it cites if WRs never complete, or a stream gets wrong bytes. */
    const char *of_progress;
    const char *of_writes;
    const char *of_reads;
    const char *of_stateless_writes;
    const char *of_stateless_reads;

    /* A violation follows from the contents of the IUT's output, so it needs no second attempt. */
    const char *const *independent_of_timing;

    /* A host that runs out of memory may fail WRs and lose state, but these still hold. */
    const char *const *hold_without_memory;

    /* No one packet breaks these. The subject is what the monitor counts. */
    const struct statistical_rule {
        const char *id;
        const char *subject;
    } *statistical;
};

struct protocol {
    enum profile profile;
    struct monitor *(*new_monitor)(struct check_log *log, inferred_completion_fn *complete,
                                   void *context);
    const struct vocabulary *words; /* these two are NULL if the packets are not known */
    const struct codec *codec;

    uint16_t port;           /* that all devices have; or 0 if each has its own */
    unsigned psn_bits;       /* after which a PSN wraps */
    uint64_t smallest_table; /* how many grants a device has to remember */
    uint64_t receive_size;   /* of a buffer that takes any SEND */
    uint64_t (*max_send)(uint64_t udp_room);
    uint64_t status_flushed;
    uint64_t status_gave_up;
    uint64_t status_too_long;
    uint64_t status_expired;  /* if the peer has dropped an idle context; or STATUS_SUCCESS */
    const char *probe;        /* a scenario that draws a packet from any IUT */
    const char *probe_answer; /* ends "no packet comes back, not even" */
    const struct rules *rules;
};

#endif
