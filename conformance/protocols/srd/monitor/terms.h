/* What a GRANT allows. */
#ifndef MONITOR_TERMS_H
#define MONITOR_TERMS_H

#include "view.h"

/* Whether the receiver serves data packets of that type. */
bool terms_offer(const struct wire_packet *grant, enum wire_type type);

/* A data packet that the host sent in the GRANT's context. */
void terms_judge_data(struct view *view, const struct wire_packet *grant,
                      const struct wire_packet *data);

#endif
