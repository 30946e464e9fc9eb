/* What became of the data packets in an SRD capture. */
#ifndef REPLAY_OUTCOMES_H
#define REPLAY_OUTCOMES_H

#include "network/import/probes.h"
#include "protocols/srd/scan/scan.h"

struct outcomes {
    struct scan *scan; /* whose listener the pass needs */

    /* The rest is private. */
    struct flow_tracker *tracker;
    GArray *list;
    bool is_full;
};

struct outcomes *outcomes_new(struct pass *pass);
void outcomes_free(struct outcomes *outcomes);

/* After the pass, appends a struct probe for each transmission in all selected contexts. */
bool outcomes_finish(struct outcomes *outcomes, GArray *probes, GError **error);

#endif
