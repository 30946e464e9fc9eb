/* Work requests (WRs). One struct serves a WR from its posting to the polling of its completion. */
#ifndef SRD_TRANSPORT_WR_H
#define SRD_TRANSPORT_WR_H

#include "transport/peer.h"
#include "transport/queues.h"

struct srd_wr {
    /* In the queue where it waits: a flow, an RNR queue, its context's leases, a queue of its QP or
     * device, or at last its CQ. It is in none while it waits only for verdicts. */
    struct srd_list link;
    struct srd_list qp_link;          /* In qp->pending until it completes. */
    struct srd_list ah_link;          /* A send WR is in its AH's list until it completes. */
    struct srd_qp *qp;                /* The QP that it was posted to. */
    struct srd_completion completion; /* Its id, opcode and length are valid from the start. */

    struct srd_sge sges[SRD_MAX_RECV_SGE]; /* The local buffers. Unused entries have no length. */
    bool is_inline;                        /* Whether inline_data takes the place of sges. */
    uint8_t inline_data[SRD_MAX_INLINE];   /* A small SEND's bytes, copied when it was posted. */

    /* The rest is for send WRs. */
    struct srd_peer *peer;   /* The destination. NULL once the WR has completed. */
    struct srd_flow *flow;   /* The WR holds a reference to it until it completes. */
    uint16_t dest_qp;        /* The QP at the peer. */
    uint32_t qkey;           /* That QP's Q_Key. */
    bool has_immediate;      /* Whether the last packet carries `immediate`. */
    uint32_t immediate;      /* A value for the receiver's completion. */
    uint64_t remote_address; /* WRITE, READ: the first byte in the peer's memory. */
    uint32_t rkey;           /* WRITE, READ: the key of the peer's region. */

    /* Segmentation. Each segment gets a PSN and becomes a packet; a SEND is one segment. */
    uint64_t context_serial;      /* The context in which next_offset counts. */
    uint32_t next_offset;         /* The bytes before this have been given PSNs. */
    bool fully_segmented;         /* Whether its last segment has a PSN. An empty WR has one too. */
    struct srd_list sent_packets; /* Its unresolved packets, linked by wr_link. */
    enum srd_status rejection;    /* The first rejection, reported once all packets are resolved. */
    uint8_t rnr_retries_left;     /* It does not count down from SRD_RNR_FOREVER. */
    bool needs_retry;             /* From an RNR until its next packet leaves. */
    union {
        srd_time rnr_at;      /* When it was last rejected with RNR. */
        srd_time answered_at; /* A stateless WRITE: when its last verdict came. */
    };
    uint64_t lease_end; /* A stateless WRITE: the latest `expires` that it has sent, or else 0. */
};

/* Creates a WR that is outstanding on the QP, or returns NULL if memory ran out. The caller checks
 * the QP's depth. An opcode of SRD_OP_RECV_WRITE makes the WR behind an unsolicited completion. */
struct srd_wr *srd_wr_create(struct srd_qp *qp, uint64_t id, enum srd_opcode opcode);

/* Fills in a packet's QP numbers and Q_Key, and in the WR's last packet the immediate data. */
void srd_wr_fill_header(const struct srd_wr *wr, bool last, struct srd_packet *packet);

/* Copies out part of a SEND's or WRITE's bytes. */
enum srd_status srd_wr_gather(const struct srd_wr *wr, uint32_t offset, uint8_t *to, uint32_t size);

/* Moves the WR to its CQ. Every WR ends here, once (SRD-WR-1). It must have no unresolved packet;
 * srd_abort_wr is for one that may. */
void srd_wr_complete(struct srd_wr *wr, enum srd_status status);

/* Frees a WR that has completed, or that was never started. */
void srd_wr_free(struct srd_wr *wr);

#endif
