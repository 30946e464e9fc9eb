/* What became of the requests in a RoCE capture. */
#ifndef ROCE_OUTCOMES_H
#define ROCE_OUTCOMES_H

#include "network/import/probes.h"
#include "scan.h"

struct roce_outcomes {
    struct roce_scan *scan; /* whose listener the pass needs */
    GArray *transmissions;  /* private */
};

struct roce_outcomes *roce_outcomes_new(struct pass *pass);
void roce_outcomes_free(struct roce_outcomes *outcomes);

/* After the pass, appends a struct probe for each transmission in all selected connections. */
bool roce_outcomes_finish(struct roce_outcomes *outcomes, GArray *probes, GError **error);

#endif
