/* What was seen of one PSN, or of one opening. */
#ifndef FLOWS_ENTRY_H
#define FLOWS_ENTRY_H

#include "protocols/srd/codec/wire.h"

/* "Sure" means that a CRC vouches for it, which none does in a packet that was cut short. */
struct transmission {
    uint64_t frame; /* 0 if only a reply shows that it was sent */
    uint64_t time;
    uint64_t round_trip; /* NEVER unless both it and a reply that names it were seen */
    uint64_t copy_delay; /* NEVER unless it was seen twice */
    uint16_t port;
    uint16_t lag;
    uint16_t reply_port; /* 0 unless its replies are sure and all came from one port */
    uint8_t attempt;
    uint8_t path;
    bool is_sure;
    bool is_answered;
};

struct entry {
    uint64_t psn;
    bool is_used;

    uint64_t content_frame; /* the first sure data packet, which the next four are of; or 0 */
    uint64_t content;
    uint32_t size;
    uint8_t type;
    uint8_t flags;
    bool has_two_contents; /* so that what its receiver got is not known */

    uint8_t verdict;
    bool verdict_is_binding; /* a sure ACK gave it */
    uint64_t verdict_frame;  /* 0 if none was seen */
    uint64_t verdict_time;

    uint8_t last_attempt;
    uint8_t arrived_attempt; /* the first that is known to have been answered, given a verdict */
    uint16_t count;
    struct transmission first; /* in the order seen */
    struct transmission *later;
};

void entry_clear(struct entry *entry);

struct transmission *entry_at(const struct entry *entry, unsigned index);

/* NULL if there is none, or no entry. */
struct transmission *entry_find(const struct entry *entry, uint64_t attempt);

/* Finds or adds it. Earlier pointers to the entry's transmissions may no longer hold. */
struct transmission *entry_get(struct entry *entry, uint64_t attempt);

/* How many transmissions had to be repeated: they were lost, or the replies to them were. */
unsigned entry_losses(const struct entry *entry);

#endif
