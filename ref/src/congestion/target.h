/* The queueing delay at which the default algorithm aims. Times are in nanoseconds.
 *
 * The target is longer for a slower sender (flow scaling, as in Swift, Kumar et al., 2020). Senders
 * that see the same queue are therefore at their targets only when their rates are equal. */
#ifndef SRD_CONGESTION_TARGET_H
#define SRD_CONGESTION_TARGET_H

#include "congestion/delay.h"

/* `gap` is the time from one packet to the next. `gain` is a sample's weight in the recent RTT.
 * `congestion` says how common marks and losses have lately been, from 0 to 1. */
float srd_target_delay(const struct srd_cc_setup *setup, const struct srd_delay *delay, float gap,
                       float gain, float congestion);

#endif
