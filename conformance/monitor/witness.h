/* The rules that a device's own packets can prove broken, whatever else the observer missed and in
 * whatever order it saw them. That a packet passed by never shows that it arrived, and that none
 * did shows nothing at all. */
#ifndef MONITOR_WITNESS_H
#define MONITOR_WITNESS_H

#include "ledger/ledger.h"
#include "monitor/view.h"

struct witness *witness_new(struct bench *bench);
void witness_free(struct witness *witness);

void witness_judge(struct witness *witness, const struct sighting *sighting);

#endif
