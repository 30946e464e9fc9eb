/* The steps that an application on an IUT takes. */
#ifndef STEPS_ACTIONS_H
#define STEPS_ACTIONS_H

#include "script.h"

void action_post(struct script *script);
void action_post_recv(struct script *script);
void action_create_qp(struct script *script);
void action_create_region(struct script *script);
void action_destroy_or_fail(struct script *script); /* destroy and fail */
void action_connect(struct script *script);
void action_modify(struct script *script);
void action_pause_or_resume(struct script *script);
void action_starve(struct script *script);
void action_disconnect(struct script *script);

/* These serve streams too. A region's record holds the bytes that it began with.
 * `request` is a `register` with the access and the domain. */
struct record *region_create(struct script *script, struct host *host, GBytes *data,
                             struct srdlab_request *request);

/* Has the monitor see those bytes of the region. */
void region_inspect(struct testbed *testbed, const struct record *region, uint64_t offset,
                    uint64_t size);

/* NULL if the region holds those bytes at that offset, or else a message that says where it
 * differs. */
char *region_compare(struct testbed *testbed, const struct record *region, uint64_t offset,
                     struct srdlab_bytes wanted);

/* Where the scripted hosts are taken to have memory for the WR with that id. */
enum {
    PEER_RKEY = 0x7E57,
};
#define PEER_ADDRESS(id) ((uint64_t)(id) << 25)

#endif
