/* The state of the cards, which the files of this folder share. */
#ifndef EFA_OBJECTS_H
#define EFA_OBJECTS_H

#include "card.h"
#include "common/prng.h"
#include "device/abi/uverbs.h"
#include "device/server/memory.h"
#include "formats.h"

struct efa_driver {
    struct efa_options options;
    GHashTable *processes; /* by id */
    int unmaps;            /* an epoll descriptor for their userfaultfds */
    unsigned warnings;     /* a bit for each enum efa_warning that has been given */
    struct prng prng;
};

struct efa_process {
    struct efa_driver *driver;
    pid_t pid;
    unsigned contexts;
    int userfaultfd; /* or -1 */
    GQueue regions;  /* on all cards */
    uint64_t pinned_pages;
};

/* One open device node. */
struct efa_context {
    struct memory memory; /* first, so that its address is the context's */
    struct efa_card *card;
    struct efa_process *process;
    int file;                 /* the memory that is shared with the process */
    struct uverbs_page *page; /* the start of that */
    int events;               /* the pipe of its asynchronous events, or -1 before GET_CONTEXT */
    bool is_lost;             /* its engine has gone, and so have the libsrd objects below */
    GQueue regions;
};

struct efa_pd {
    struct efa_context *context;
    struct srd_pd *pd;
    unsigned users;
};

struct efa_ah {
    struct efa_pd *pd;
    uint16_t number;
    uint32_t engine_number;
    uint32_t users;
    struct srd_address peer;
};

struct efa_region {
    struct efa_pd *pd;
    uint32_t key;
    uint64_t start;
    uint64_t length;
    GArray *unmapped; /* the ranges that are no longer what was registered, or NULL */
    GList in_context;
    GList in_process;
};

/* A doorbell, with a ring after it, in a context's file. */
struct efa_ring {
    _Atomic uint32_t *doorbell;
    uint8_t *entries;
    uint64_t offset; /* of the doorbell in the file */
    uint32_t capacity;
    uint32_t entry_size;
    uint32_t produced;
    uint32_t consumed;
};

struct efa_cq {
    struct efa_context *context;
    struct srd_cq *cq;
    struct efa_ring ring;
    unsigned users;
    uint32_t most_completions; /* that the queues which use it can have unpolled */
    bool may_overflow;         /* it no longer waits for room */
    bool wants_source;
    bool is_holding;
    struct srd_completion held; /* the next one, while the ring has no room for it */
    int64_t full_since;         /* or 0 */
    int channel;                /* or -1 */
    uint64_t cookie;
    uint32_t events_sent;
    bool may_be_armed;
};

struct efa_queue {
    struct efa_ring ring;
    struct efa_cq *cq;
    uint32_t depth;
    uint32_t max_sge;
    uint32_t pending; /* WRs that the engine or a trap has */
    /* By request id: how many completions its CQ had been given, once it had that id's last. */
    uint32_t *completed_at;
};

struct efa_qp {
    struct efa_pd *pd;
    struct trapped_qp trapped;
    uint16_t number;
    uint32_t generation; /* counts its resets */
    enum efa_qp_state state;
    struct efa_queue sends;
    struct efa_queue receives;
    bool is_unreliable;
    bool is_unsolicited;
    uint32_t max_inline;
    uint32_t qkey;
    uint32_t sq_psn;
    uint8_t rnr_retry;
    const char *violation; /* once this is set, the card no longer reads its rings */
};

struct efa_card {
    struct efa_driver *driver;
    struct efa_card_config config;
    struct srd_device *engine; /* or NULL */
    bool is_port_down;
    GList *contexts;
    /* These tables are indexed by handle. */
    struct efa_pd *pds[EFA_MAX_PDS];
    struct efa_cq *cqs[EFA_MAX_CQS];
    struct efa_qp *qps[EFA_MAX_QPS];
    struct efa_ah *ahs[EFA_MAX_AHS];
    unsigned cqs_end; /* these two are above every handle in use */
    unsigned qps_end;
    unsigned last_ah;
    GHashTable *ahs_by_engine_number;
    GHashTable *regions; /* by key, which is the handle too */
};

/* Tells the process, if the card has done anything for it. Returns `has_worked`. */
static inline bool efa_note_progress(const struct efa_context *context, bool has_worked)
{
    if (has_worked)
        context->page->progress++;
    return has_worked;
}

static inline bool efa_has(const struct efa_card *card, enum efa_capability capability)
{
    return !(card->driver->options.without & capability);
}

/* libfabric reaches the queues directly on every part but the first. */
static inline uint32_t efa_part(const struct efa_card *card)
{
    return efa_has(card, EFA_DIRECT_QUEUES) ? EFA_SECOND_PART : EFA_FIRST_PART;
}

#endif
