/* Every freedom that the specification leaves to an implementation. Any combination is legal.
 *
 * The variable SRDLAB_CHOICES is `SEED`, `SEED,name=value,...` or `name=value,...`. A seed draws
 * every choice at random; without one, they have ordinary values. choices.c has those values and
 * the bounds. With SRDLAB_CHOICES_SHOW set, the choices are printed on standard error, and are part
 * of the IUT's name. */
#ifndef CHOICES_H
#define CHOICES_H

#include <stdint.h>

struct choices {

    /* --- The adapter (adapter.md) --- */

    /* Every capability is optional. These are SRDLAB_CAN_* bits; one that needs an absent one is
     * dropped. The GRANT offers READ and WRITE accordingly. */
    uint64_t capabilities;
    /* Any reply may have `next`. */
    uint64_t gives_next;
    /* A device may refuse more than 4 QPs, AHs or regions. */
    uint64_t max_objects;
    /* The send WRs that a QP holds before it answers `again`. */
    uint64_t send_queue;
    /* The receive WRs that a QP holds before it answers `again`. */
    uint64_t receive_queue;
    /* A completion queue has room for at least `cq_depth`, and here for this many more. */
    uint64_t cq_slack;
    /* SRD-WR-18: a WR may be refused if its completion has no room. */
    uint64_t cq_refuses;
    /* A QP need not get the `number` that was asked for. */
    uint64_t takes_qp_number;
    /* Any 16-bit number can name a QP (work-requests.md). */
    uint64_t first_qp_number;
    /* A QP's number may be reused at once (work-requests.md). */
    uint64_t reuses_qp_number;
    /* The device chooses `rkey`. */
    uint64_t first_rkey;
    /* The distance between successive keys. */
    uint64_t rkey_step;
    /* The device chooses `remote_address`, up to 2^63 - 1. */
    uint64_t region_address;

    /* --- Timers, in nanoseconds (timers.md). Each is brought within the bounds that the others
     * set. --- */

    /* `configure`: the IUT adopts the timers that it can. This covers all but `ack_delay` and
     * `latency`. */
    uint64_t adopts_timers;
    /* The same for `ack_delay`. */
    uint64_t adopts_ack_delay;
    /* SRD-TIME-1: 100 ms to 60 s. */
    uint64_t deadline;
    /* SRD-TIME-1: 2 x `deadline` to 1 h. */
    uint64_t idle;
    /* SRD-TIME-1: 1 ms to `deadline` / 16. */
    uint64_t rto_max;
    /* SRD-TIME-1: up to 10 ms and `rto_max` / 4. */
    uint64_t ack_delay;
    /* SRD-TIME-1: 10 us to `rnr_max`. */
    uint64_t rnr_min;
    /* SRD-TIME-1: up to 1 s. */
    uint64_t rnr_max;
    /* SRD-TIME-1: up to `rto_max` / 4. It is never adopted. */
    uint64_t latency;
    /* `latency` is the longest time to act. Every event is late by this much of it. */
    uint64_t latency_percent;

    /* --- The receiver --- */

    /* The GRANT's `window` (packets.md). */
    uint64_t window;
    /* The GRANT's `max_packet`, unless the MTU allows less (packets.md). */
    uint64_t max_packet;
    /* A packet longer than `max_packet` may be lost (reliability.md). */
    uint64_t loses_oversize;
    /* The GRANT's `psn` is any value below 2^62: a random one, or else `first_psn`. */
    uint64_t random_psn;
    /* See `random_psn`. */
    uint64_t first_psn;
    /* SRD-CTX-9: the table holds at least 64. */
    uint64_t contexts;
    /* SRD-CTX-12: any half-open context may be evicted. */
    uint64_t evicts_newest;
    /* SRD-CTX-12, SRD-CTX-13: how much of `idle` an unused context lasts. */
    uint64_t expiry_percent;
    /* SRD-ACK-1: for how much of `ack_delay` a verdict is held. */
    uint64_t hold_percent;
    /* SRD-CTX-9, SRD-CTX-14, SRD-RDMA-7: GRANTs, RESETs and RESPONSEs may be held too. */
    uint64_t holds_all_replies;
    /* One ACK may answer several packets. This many end the holding. */
    uint64_t ack_every;
    /* An ACK has 0 to 64 ranges (packets.md). */
    uint64_t ack_ranges;
    /* A receiver may repeat earlier verdicts. It does so for this many PSNs on each side of the
     * trigger. */
    uint64_t ack_repeats;
    /* A range may cover the trigger (packets.md). */
    uint64_t range_has_trigger;
    /* Neighbours with one verdict may share a range, or have one each (packets.md). */
    uint64_t merges_ranges;
    /* The trigger is usually the last packet, but may be any (reliability.md). */
    uint64_t trigger_is_oldest;
    /* A receiver can derive the port of a reply from `path` (paths.md). */
    uint64_t replies_by_path;
    /* SRD-RCV-8: a completion may name any of several AHs. */
    uint64_t names_newest_ah;
    /* `rx_drops` may count other datagrams that were of no use (work-requests.md). */
    uint64_t counts_useless;

    /* --- The sender --- */

    /* A sender limits the data in flight as it likes (paths.md). A small limit declines SRD-CC-4
     * to 6. */
    uint64_t max_unresolved;
    /* SRD-CC-1: at most 256 PSNs before the first verdict. */
    uint64_t initial_window;
    /* SRD-CC-3: how much of the congestion window remains after a loss. */
    uint64_t decrease_percent;
    /* A sender may pace even a window of many packets (paths.md). */
    uint64_t paces;
    /* Each implementation chooses how to react to marks (ecn.md). */
    uint64_t heeds_marks;
    /* The timeout before the first sample, up to `rto_max` (timers.md). */
    uint64_t rto_initial;
    /* The least timeout, up to `rto_max` (timers.md). */
    uint64_t rto_min;
    /* How many times its variation the timeout lies above the round trip (timers.md). */
    uint64_t rto_variations;
    /* SRD-CC-2: after how much of `rto_max` without a reply the sender backs off. */
    uint64_t silence_percent;
    /* SRD-CC-2, SRD-SEQ-7: the most packets in each `rto_max` from then on. */
    uint64_t silent_probes;
    /* SRD-SEQ-8: after how much of `deadline` a PSN or an opening is given up. */
    uint64_t give_up_percent;
    /* A context may be retired at any time (contexts.md). One without WRs is, after this much of
     * the time that SRD-CTX-8 allows. */
    uint64_t linger_percent;
    /* A busy context is retired after this many PSNs, unless that would restart a READ or WRITE. */
    uint64_t context_psns;
    /* An opening for which no WR waits may be abandoned (contexts.md). */
    uint64_t abandons_opening;
    /* A failed opening may spare WRs that wait after an RNR (contexts.md). */
    uint64_t spares_rnr_waiters;
    /* SRD-WR-6: the status where either is allowed. */
    uint64_t prefers_unreachable;
    /* SRD-WR-11: the PSNs that a QP gets in one turn. */
    uint64_t quantum;
    /* Nothing is ordered (README.md), so a QP may send its newest WR first. */
    uint64_t newest_first;
    /* Nothing is ordered, so the WRs of an ACK's ranges may complete before that of its trigger. */
    uint64_t ranges_first;
    /* SRD-WR-8 gives no order for flushed send WRs. */
    uint64_t flushes_newest_first;
    /* SRD-WR-9: a SEND that is too long fails when it is posted, or when it would get a PSN. */
    uint64_t checks_length_early;
    /* SRD-WR-15, SRD-WR-16: which status a WR with several faults gets. */
    uint64_t checks_lkey_first;
    /* SRD-WR-3: which status a WR with several rejections gets. */
    uint64_t keeps_last_rejection;
    /* A READ may fail as soon as one packet is rejected (rdma.md). */
    uint64_t read_fails_early;
    /* The sender splits a READ or WRITE as it likes (rdma.md). These are the most bytes in a
     * packet. */
    uint64_t fragment;
    /* The packet with IMMEDIATE may carry bytes, or none (rdma.md). */
    uint64_t immediate_alone;
    /* SRD-RNR-3, SRD-RNR-4: the WRs that are retried together. */
    uint64_t rnr_batch;
    /* SRD-RNR-2, SRD-RNR-4: even the first wait may be `rnr_max`. */
    uint64_t rnr_backs_off_at_once;
    /* SRD-RNR-2: the wait may end when the destination accepts another message. */
    uint64_t rnr_wakes_early;

    /* --- Paths (paths.md) --- */

    /* SRD-PATH-2 allows 4, but fewer than the 16 of SRD-PATH-3 can all be dead too often for
     * SRD-WR-10. */
    uint64_t ports;
    /* The source ports are any (SRD-PKT-7). */
    uint64_t first_port;
    /* SRD-PATH-1: the data packets in a row from one port. */
    uint64_t burst;
    /* SRD-PATH-6: the losses in a row after which a port is left. */
    uint64_t failing_losses;
    /* SRD-PATH-6, SRD-PATH-7: the data packets between two tries of a port that was left. */
    uint64_t probe_interval;
};

/* Reads the environment. Gives NULL, or an error for the caller to free. */
char *choices_load(struct choices *choices);

/* One line that sets the variable to these choices, for the caller to free. */
char *choices_describe(const struct choices *choices);

#endif
