/* Shares numbered jobs among processes, each with a session of its own. Results come back in order,
 * so a report does not depend on how many there were. */
#ifndef SESSION_WORKER_POOL_H
#define SESSION_WORKER_POOL_H

#include "session.h"

struct worker_pool_work {
    uint64_t count;
    json_t *(*produce)(void *context, struct session *session, uint64_t index);
    /* Takes the result, in the caller's process. False stops the work. */
    bool (*consume)(void *context, json_t *result, uint64_t index);
    /* Makes the result of a job whose process or guest has died. */
    json_t *(*lose)(void *context, uint64_t index, const GError *cause);
    void *context;
};

/* With a size of one, the work is done in this process and session. */
bool worker_pool_run(struct session *session, unsigned size, const struct worker_pool_work *work,
                     GError **error);

#endif
