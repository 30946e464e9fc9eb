/* The packets of a capture's RoCE connections, from which one side can be played again. */
#ifndef ROCE_RECORDING_H
#define ROCE_RECORDING_H

#include "protocols/roce/flows/scan.h"

struct roce_recording {
    struct roce_scan *scan;  /* whose listener the pass needs */
    GHashTable *connections; /* private, like the rest */
    uint64_t packets;
    uint64_t first_left_out; /* a frame, or 0 */
};

struct roce_recording *roce_recording_new(struct pass *pass);
void roce_recording_free(struct roce_recording *recording);

/* After the pass. It adds any warnings to the pass's input. */
bool roce_recording_finish(const struct roce_recording *recording, GError **error);

/* A scenario in which the IUT is the requester, or the responder, of the busiest connection. With a
 * `device`, only the connections count in which it has that role. NULL if there is none. */
char *roce_replay(const struct roce_recording *recording, bool as_requester,
                  const struct srdlab_address *device);

#endif
