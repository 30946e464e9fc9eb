/* What the IUTs have done that no expectation has claimed yet. An expectation takes the oldest
 * thing that suits it, so several in a row are met in any order. */
#ifndef STEPS_INBOX_H
#define STEPS_INBOX_H

#include "match.h"

struct inbox *inbox_new(void);
void inbox_free(struct inbox *inbox);

/* Takes a reference. The serials rise. Only the latest 4,096 packets are kept. */
void inbox_add(struct inbox *inbox, struct record *record);

void inbox_forget_packets(struct inbox *inbox);

/* The latest packet that is still in it, or NULL. */
const struct record *inbox_last_packet(struct inbox *inbox);

/* Waits for a match and claims it. If none comes, it reports `rule` as broken, and gives NULL.
 * `demand` says what the IUT did not do, or is NULL for the match's own words. */
struct record *inbox_await(struct script *script, const struct match *match,
                           const struct requirement *rule, const char *demand);

void inbox_expect(struct script *script);

#endif
