/* libsrdlab-verbs: libibverbs and libefa on the emulated device, for LD_PRELOAD. It needs only
 * libc.
 *
 * Each object begins with what the application sees, and wraps one of <srd/client.h>. Errors are
 * those of rdma-core's EFA provider and of its kernel driver. */
#ifndef VERBS_OBJECTS_H
#define VERBS_OBJECTS_H

#include "efa.h"

#include <errno.h>
#include <srd/client.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#define OUTER(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))
#define END_OF(type, member) (offsetof(type, member) + sizeof((type){0}.member))

enum {
    ONLY_PORT = 1,
    /* A UD receive buffer begins with room for a routing header. */
    GRH_SIZE = 40,
    /* Later headers have more members at the end, which have to read as NULL. */
    ROOM_TO_GROW = 256,
};

struct context {
    struct verbs_context verbs;
    struct srd_device *device;
    struct srd_channel *watch; /* has no CQ, so it is readable only once the device is lost */
    atomic_bool has_told_of_loss;
    atomic_bool is_closed;
    atomic_uint holders; /* its opener, and each thread that waits for an event */
    unsigned forks;      /* those that led to the process that opened it */
    struct context *next_abandoned;
};

struct pd {
    struct ibv_pd verbs;
    struct srd_pd *own;
};

struct ah {
    struct ibv_ah verbs;
    uint32_t number;
};

struct cq {
    union {
        struct ibv_cq plain;
        struct ibv_cq_ex extended;
    } verbs;
    char room[ROOM_TO_GROW];
    struct efa_cq efa;
    struct srd_cq *own;
    pthread_mutex_t polling; /* from start_poll to end_poll */
    struct srd_completion current;
    struct ibv_wc current_wc;
    /* Under its channel's lock. */
    struct cq *next;
    uint64_t cookie;
    uint32_t events;
};

/* A send WR, with what it points to. */
struct draft {
    struct srd_send_wr wr;
    struct srd_sge sges[SRD_MAX_SEND_SGE];
    uint8_t inline_data[SRD_MAX_INLINE];
};

struct qp {
    struct ibv_qp_ex verbs;
    char room[ROOM_TO_GROW];
    struct srd_qp *own;
    struct ibv_qp_cap cap;
    bool signals_all;
    bool is_extended;
    pthread_mutex_t sending; /* for all below; from wr_start to wr_complete */
    struct ibv_qp_attr attr;
    struct draft *drafts;
    uint32_t draft_count;
    int draft_error;
};

static inline struct context *context_of(struct ibv_context *context)
{
    return OUTER(context, struct context, verbs.context);
}

/* For the calls that give a pointer. */
static inline void *refuse(int error)
{
    errno = error;
    return NULL;
}

/* Those that give an errno value also set it. */
static inline int outcome(int error)
{
    if (error)
        errno = error;
    return error;
}

/* On a card, posting and polling make no system call, so callers may cancel a thread that does
 * them. Here that could leave a lock held. Gives what restore_cancelling takes. */
static inline int defer_cancelling(void)
{
    int state;

    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
    return state;
}

static inline void restore_cancelling(int state)
{
    pthread_setcancelstate(state, &state);
}

static inline uint32_t power_of_two_from(uint32_t least)
{
    uint32_t power = 1;

    while (power < least)
        power *= 2;
    return power;
}

/* context.c */

/* A forked child may destroy its parent's objects, which frees only its own copies. Any other
 * call that would need the device fails with this, and takes no lock, since a thread that the child
 * lacks may hold it. */
#define INHERITED EACCES
bool is_inherited(struct ibv_context *context);

/* sized_struct.c: structs whose size the caller gives */

/* EINVAL if it is below `least`, or has more than `own` and that is not all zeros. */
int sized_struct_read(void *own, size_t own_size, const void *given, size_t size, size_t least);
int sized_struct_write(void *given, size_t size, const void *own, size_t own_size, size_t least);

/* pages.c */

/* Whether a card could pin them. */
bool pages_allow(char *start, size_t length, bool is_written);

/* What each of the other files adds to a new context, CQ or QP. */
void query_offer(struct verbs_context *context);
void cq_offer(struct verbs_context *context);
void poll_offer(struct verbs_context *context);
void poll_equip(struct cq *cq);
void qp_offer(struct verbs_context *context);
void post_offer(struct verbs_context *context);
void post_equip(struct qp *qp);

/* The context of a UD QP in <srd/srd.h>. */
extern char is_unreliable;

#endif
