/* The device nodes that this process has open. */
#ifndef UVERBS_CONTEXT_H
#define UVERBS_CONTEXT_H

#include "device/abi/uverbs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/types.h>

struct ibv_cq;

/* None is ever freed, so that any thread may walk the list at any time. */
struct context {
    struct context *next;
    atomic_bool is_taken;
    _Atomic int node; /* the program's descriptor, or -1 */
    ino_t inode;
    pid_t owner;
    pthread_mutex_t lock;                     /* held from a request to its reply */
    int socket;                               /* -1 in a forked child */
    struct uverbs_page *page;                 /* always mapped */
    const struct ibv_cq *cqs[UVERBS_MAX_CQS]; /* by handle */
};

/* Returns the program's descriptor, or -1 with errno set. */
int context_open(int card);

/* Returns NULL unless that descriptor is a device node. */
struct context *context_find(int descriptor);

/* Waits until the card has destroyed the context's objects. The caller closes the descriptor. */
void context_close(struct context *context);

/* Returns the first of the list. */
struct context *context_first(void);

/* The caller holds the lock. `given` may be -1, and `returned` NULL. Returns 0 or an errno
 * value. */
int context_call(const struct context *context, struct uverbs_request request, int given,
                 struct uverbs_reply *reply, int *returned);

/* Has the counters of that card brought up to date in sysfs. */
void context_refresh(int card);

/* A mapping can have only one userfaultfd, so the cards give theirs up for the program's own. */
void context_stop_watching(void);

#endif
