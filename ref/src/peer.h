/* Peers, and the WRs that wait to be sent to them.
 *
 * WRs wait with the peer and not in a context, so those that have not started outlive a reset
 * (SRD-CTX-7). Each local QP has a lane of its own, and lanes take turns (SRD-WR-11). */
#ifndef SRD_PEER_H
#define SRD_PEER_H

#include "device.h"

struct srd_wr;
struct srd_lane;

struct srd_peer {
    struct srd_entry entry;
    struct srd_device *device;
    size_t references;            /* AHs and outbound contexts */
    struct srd_outbound *current; /* opening or active; or NULL */
    struct srd_list lanes;        /* that may have a WR, next in turn first */
    bool has_answered;
};

/* Finds or makes the peer and takes a reference. NULL if memory ran out. */
struct srd_peer *srd_peer_get(struct srd_device *device, const struct srd_address *address);
void srd_peer_put(struct srd_peer *peer);

/* The WR whose turn it is, which stays in its lane; or NULL. */
struct srd_wr *srd_peer_next_wr(struct srd_peer *peer);

/* Has a context look at the waiting WRs, opening one if need be. */
void srd_peer_wake(struct srd_peer *peer);

void srd_peer_fail_waiting(struct srd_peer *peer, enum srd_status status);

/* The status for a WR whose deadline passed (SRD-WR-6). */
enum srd_status srd_peer_silence_status(const struct srd_peer *peer);

/* A WR holds a reference to its lane until it completes. NULL if memory ran out. */
struct srd_lane *srd_lane_get(struct srd_peer *peer, uint16_t qp_number);
void srd_lane_put(struct srd_lane *lane);

/* In a lane, new WRs take turns with those that had to pause, so that neither kind starves the
 * other (SRD-RNR-4, SRD-RNR-5). */
void srd_lane_append(struct srd_wr *wr);
void srd_lane_resume(struct srd_wr *wr);

/* Sends the lane to the back of its peer's lanes. */
void srd_lane_end_turn(struct srd_lane *lane);

#endif
