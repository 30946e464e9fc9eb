/* What the IUTs have done that no expectation has claimed yet. An expectation takes the oldest
 * thing that suits it, so several in a row are met in any order. */
#ifndef STEPS_INBOX_H
#define STEPS_INBOX_H

#include "match.h"

struct inbox *inbox_new(void);
void inbox_free(struct inbox *inbox);

/* Numbers the record and takes a reference. Only the latest 4,096 packets are kept. */
void inbox_add(struct inbox *inbox, struct record *record);

/* The number of the latest record. */
uint64_t inbox_serial(const struct inbox *inbox);

/* The scenario is about to act: `expect no` looks only at what comes from here on. */
void inbox_note_action(struct inbox *inbox);

void inbox_forget_packets(struct inbox *inbox);

/* Waits for a match and claims it. If none comes, it judges that by `rule`, as a failure to do
 * `what`, and gives NULL. */
struct record *inbox_await(struct script *script, const struct match *match,
                           const struct requirement *rule, const char *what);

void inbox_expect(struct script *script);

#endif
