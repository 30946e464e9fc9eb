/* Shared by the files of the passive checker. */
#ifndef ROCE_CHECKS_H
#define ROCE_CHECKS_H

#include "passive_checker.h"

#define PSN(psn) ((unsigned)((psn) % ROCE_WRAP))

/* What the records so far, in the order of their PSNs, say about the next (sequence.c). */
struct sequence {
    uint64_t psn; /* of the latest request; these three are about it */
    struct roce_observation request;
    uint64_t write_left; /* the bytes that its WRITE still lacks, or NEVER */
    uint64_t read_psn;   /* of the latest READ that is no suffix of another */
    struct roce_observation read;
    uint64_t next;               /* the PSN of the next request, or 0 if that is not known */
    struct roce_observation ack; /* the latest Acknowledge */
    uint64_t ack_psn;
    bool is_counting; /* an Acknowledge has told the MSN, and no request has been missing since */
    uint32_t msn;     /* after the latest request */
};

/* What a complete capture has shown (complete.c). */
struct progress {
    uint64_t highest_end; /* the last PSN that the requests so far can have used */
    uint64_t previous_end;
    uint64_t read_end; /* the same, of the READs alone */
    uint64_t highest_ack;
    uint64_t rnr_psn;
    uint64_t rnr_time;
    uint64_t rnr_wait;
};

struct checks {
    uint32_t full_size[2]; /* of First and Middle packets; requests, then responses */
    uint32_t largest[2];   /* of the others */
    struct sequence sequence;
    struct progress progress;
};

struct checks *checks_of(struct roce_connection *connection);

/* For the device that sent the packet with that frame and time. */
struct checker checker_for(const struct roce_checker *passive, const struct srdlab_address *device,
                           uint64_t frame, uint64_t time);

/* The rules that one whole packet can break by itself. */
void roce_check_format(struct checker *checker, const struct roce_packet *packet);

/* Takes every whole packet of a connection that is certain. */
void check_with_complete_capture(const struct roce_checker *passive, struct checker *checker,
                                 struct roce_connection *connection,
                                 const struct roce_packet *packet);

#endif
