/* Work requests, from creation to the polling of their completion. */
#ifndef SRD_WR_H
#define SRD_WR_H

#include "device.h"

struct srd_wr {
    /* Where it waits: a lane, an RNR gate, a queue of its QP or device, or at last its CQ. It is in
     * none while it waits only for its flights. */
    struct srd_list link;
    struct srd_list qp_link;
    struct srd_list ah_link;
    struct srd_qp *qp;
    struct srd_completion completion; /* id, opcode and length hold from the start */

    struct srd_sge sges[SRD_MAX_RECV_SGE];
    bool is_inline;
    uint8_t inline_data[SRD_MAX_INLINE];

    /* The rest is for send WRs. */
    struct srd_peer *peer;
    struct srd_lane *lane;
    uint16_t dest_qp;
    uint32_t qkey;
    bool has_immediate;
    uint32_t immediate;
    uint64_t remote_address;
    uint32_t rkey;

    uint64_t context_serial; /* of the context that `cut` refers to */
    uint32_t cut;            /* bytes that have been given PSNs */
    bool all_cut;            /* not the same as cut == length, for an empty WR */
    struct srd_list flights;
    enum srd_status rejection; /* to report once the last flight is resolved */
    uint8_t rnr_retries_left;
    srd_time rnr_at;
};

/* Takes a slot of the QP, whatever its depth. An opcode of SRD_OP_RECV_WRITE makes the WR behind an
 * unsolicited completion. NULL if memory ran out. */
struct srd_wr *srd_wr_create(struct srd_qp *qp, uint64_t id, enum srd_opcode opcode);

/* Hands a valid send WR to the transport. */
void srd_wr_start(struct srd_wr *wr);

/* Fills in what every packet of a send WR says about its destination. */
void srd_wr_address(const struct srd_wr *wr, bool last, struct srd_packet *packet);

/* Copies out part of a SEND's or WRITE's bytes. */
enum srd_status srd_wr_gather(const struct srd_wr *wr, uint32_t offset, uint8_t *to, uint32_t size);

/* The one way for a WR to end (SRD-WR-1). It gives up the WR's unresolved PSNs. */
void srd_wr_complete(struct srd_wr *wr, enum srd_status status);

/* For a WR that has completed, or was never started. */
void srd_wr_free(struct srd_wr *wr);

#endif
