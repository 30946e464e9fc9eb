/* A capture of either protocol, from which scenarios are made that play one side of it again. */
#ifndef REPLAY_RECORDING_H
#define REPLAY_RECORDING_H

#include "capture/selection.h"

#include <srdlab/iut.h>

/* A capture of both protocols gives SRD's packets. Adds any warnings to the array. */
struct recording *recording_load(char *const *paths, const struct selectors *selectors,
                                 GPtrArray *warnings, GError **error);
void recording_free(struct recording *recording);

/* The SRD device that sends, or receives, the most. False if there is none. */
bool recording_busiest_device(const struct recording *recording, bool as_sender,
                              struct srdlab_address *device);

/* The scenario in which the IUT sends, or receives, in the place of that device. Without a device,
 * it takes the busiest. NULL if there is none in that role. */
char *recording_compile(const struct recording *recording, bool as_sender,
                        const struct srdlab_address *device);

/* What a capture needs for that, such as "RoCE request". */
const char *recording_needs(const struct recording *recording);

#endif
