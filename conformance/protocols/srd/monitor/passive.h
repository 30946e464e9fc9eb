/* The rules that a device's own packets can prove broken, whatever else the observer missed and in
 * whatever order it saw them. That a packet passed by never shows that it arrived, and that none
 * did shows nothing at all. */
#ifndef MONITOR_PASSIVE_H
#define MONITOR_PASSIVE_H

#include "protocols/srd/flows/flow_tracker.h"
#include "view.h"

struct passive *passive_new(struct bench *bench);
void passive_free(struct passive *passive);

void passive_judge(struct passive *passive, const struct observation *observation);

#endif
