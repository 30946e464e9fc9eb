/* The words for values, header fields and records in the message of a failed step. A message is
 * about the IUT, so it has none of the scenario's keys, variables or names but those of hosts. */
#ifndef STEPS_WORDING_H
#define STEPS_WORDING_H

#include "script.h"

enum unit {
    UNIT_COUNT,
    UNIT_BYTES,
    UNIT_TIME,
    UNIT_MICROSECONDS,
    UNIT_MILLISECONDS,
    UNIT_NUMBER, /* from here on a value identifies something, and is not an amount */
    UNIT_HEX,
    UNIT_PSN,
    UNIT_TYPE,
    UNIT_STATUS,
    UNIT_VERDICT,
    UNIT_ECN,
    UNIT_FLAG,
};

struct noun {
    const char *text; /* without an article */
    enum unit unit;
};

/* For a member of a record, or K_IS. */
struct noun wording_key(unsigned key);

/* Such as "4,349", "1,500 bytes" or "412 us". A PSN counts from `first_psn` unless that is NEVER.
 */
struct label wording_value(enum unit unit, uint64_t value, uint64_t first_psn);

/* "no WRs", "1 WR" or "4,349 WRs". */
struct label wording_counted(uint64_t count, const char *thing);

/* "a" or "an". */
const char *wording_article(const char *noun);

/* What goes before a bound, such as "at least ". It is empty for EQUAL. */
const char *wording_comparison(enum comparison comparison);

/* The first PSN of a packet's context, or NEVER. */
uint64_t wording_first_psn(const struct script *script, const struct record *packet);

/* Appends "the IUT", with its host if there are several. The host may be NULL. */
void wording_append_iut(GString *text, const struct script *script, const struct host *host);

/* Appends such as "SEND with PSN +3" or "completion of WR 5", for a packet or a completion. */
void wording_append_event(GString *text, const struct script *script, const struct record *record);

/* Whether that has a PSN in it. */
bool wording_names_psn(const struct record *record);

#endif
