/* When the transmissions of one PSN or one nonce left. */
#ifndef HISTORY_H
#define HISTORY_H

#include <stdbool.h>
#include <stdint.h>

enum {
    HISTORY_LENGTH = 16
};

struct history {
    uint64_t count;
    uint64_t first;
    uint64_t recent[HISTORY_LENGTH];
};

/* Gives the transmission's `attempt`. */
uint8_t history_add(struct history *history, uint64_t now);

uint64_t history_latest(const struct history *history);

/* When the transmission that a reply names left. If that is not known for certain, it gives false,
 * and the time of the first transmission (SRD-CTX-8). */
bool history_find(const struct history *history, uint64_t attempt, uint64_t *sent_at);

#endif
