/* A fault rule: which send WRs, and what befalls them. docs/exec.md has the syntax. */
#ifndef CLUSTER_RULE_H
#define CLUSTER_RULE_H

#include "common/units.h"

#include <srd/trap.h>

enum {
    RULE_ANY = -1,
};

enum action {
    ACTION_RNR,
    ACTION_STATUS,
    ACTION_HOLD,
    ACTION_KILL_PATH,
    ACTION_KILL_DEVICE,
};

struct rule {
    int device; /* or RULE_ANY, and then each counts for itself */
    struct srd_trap trap;
    enum action action;
    uint64_t time; /* of an RNR, or 0 for the usual; or of a hold */
    enum srd_status status;
    bool is_sent; /* for all its status */
    int target;   /* a path or device; RULE_ANY is the WR's own device */
};

struct rule_bounds {
    unsigned devices;
    unsigned paths;
};

bool rule_parse(const char *text, struct rule_bounds bounds, struct rule *rule, GError **error);

#endif
