/* Queue pairs with their receive WRs, and address handles (work-requests.md). */
#ifndef OBJECTS_H
#define OBJECTS_H

#include "device.h"

enum qp_state {
    QP_INIT,
    QP_RTR,
    QP_RTS,
    QP_SQD,
    QP_ERROR
};

struct receive {
    uint64_t id;
    uint64_t length;
};

struct qp {
    struct device *device;
    uint64_t handle;
    uint64_t number;
    uint64_t domain;
    uint64_t qkey;
    uint64_t rnr_retry;
    enum qp_state state;
    bool is_unreliable;
    bool is_unsolicited;
    GQueue receives; /* struct receive, oldest first */
    GQueue works;    /* every pending send WR */
    GQueue held;     /* those that were posted in SQD */

    uint64_t cq_depth;    /* 0 if the completion queue has no limit */
    uint64_t completions; /* made, and not yet read */
    bool is_paused;
    GQueue unread;
};

struct ah {
    uint64_t handle;
    uint64_t domain;
    uint64_t created_at;
    struct peer *peer;
    GList peer_link;
    GQueue works; /* every pending send WR */
};

void objects_init(struct device *device);
void objects_clear(struct device *device);

/* Copies `wanted`, whose `number` may be SRDLAB_NONE. Gives NULL if the device has no room. */
struct qp *qp_create(struct device *device, const struct qp *wanted);
void qp_destroy(struct qp *qp);
void qp_fail(struct qp *qp);

/* False if that is not a next state. */
bool qp_modify(struct qp *qp, enum qp_state state);

struct qp *qp_find(const struct device *device, uint64_t handle);
struct qp *qp_by_number(const struct device *device, uint64_t number);
bool qp_can_receive(const struct qp *qp);

/* Whether the completion queue has room for a completion now, and for that of one more WR. */
bool qp_has_completion_room(const struct qp *qp);
bool qp_has_work_room(const struct qp *qp);

/* False if there is no room. */
bool qp_post_receive(struct qp *qp, struct receive receive);

/* Gives NULL if the device has no room. */
struct ah *ah_create(struct device *device, uint64_t handle, uint64_t domain,
                     const struct srdlab_address *address);
void ah_destroy(struct ah *ah);
struct ah *ah_find(const struct device *device, uint64_t handle);

/* An AH of that domain for that address, or NULL. */
struct ah *ah_by_address(const struct device *device, uint64_t domain,
                         const struct srdlab_address *address);

#endif
