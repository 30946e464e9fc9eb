/* Says in words how an expectation was not met. */
#ifndef STEPS_MATCH_TEXT_H
#define STEPS_MATCH_TEXT_H

#include "match.h"

/* Appends what the match asks of the IUT, such as "send an ACK for PSN +1 with verdict rnr". */
void match_append_demand(GString *text, const struct script *script, const struct match *match);

/* Appends what the IUT did, such as "sent an ACK for PSN +1 at 412 us". */
void match_append_deed(GString *text, const struct script *script, const struct record *record);

/* Appends such as "the nearest was its ACK for PSN +1 at 412 us, which had verdict rnr", for a
 * record that is of the wanted kind and does not match. */
void match_append_difference(GString *text, const struct script *script, const struct match *match,
                             const struct record *record);

#endif
