/* The words for values, header fields and records in the message of a failed step. A message is
 * about the IUT, so it has none of the scenario's keys, variables or names but those of hosts. */
#ifndef STEPS_WORDING_H
#define STEPS_WORDING_H

#include "script.h"

/* For a member of a record, or K_IS. */
struct noun wording_key(const struct script *script, unsigned key);

/* Such as "4,349", "1,500 bytes" or "412 us". A PSN counts from `first_psn` unless that is NEVER.
 */
struct label wording_value(const struct script *script, enum unit unit, uint64_t value,
                           uint64_t first_psn);

/* "4,349" */
struct label wording_count(uint64_t value);

/* "no WRs", "1 WR" or "4,349 WRs". */
struct label wording_counted(uint64_t count, const char *thing);

/* "a" or "an". */
const char *wording_article(const char *noun);

/* What goes before a bound, such as "at least ". It is empty for EQUAL. */
const char *wording_comparison(enum comparison comparison);

/* Such as "SEND" or "UD packet". */
const char *wording_type(const struct script *script, unsigned type);

/* Appends "the IUT", with its host if there are several. The host may be NULL. */
void wording_append_iut(GString *text, const struct script *script, const struct host *host);

/* Appends such as "SEND with PSN +3" or "completion of WR 5", for a packet or a completion. */
void wording_append_event(GString *text, const struct script *script, const struct record *record);

/* Whether that has a PSN in it. */
bool wording_names_psn(const struct script *script, const struct record *record);

#endif
