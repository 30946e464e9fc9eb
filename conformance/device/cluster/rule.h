/* A fault rule selects send WRs and says what happens to them. docs/exec.md has the syntax. */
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
    /* The rest act on a path or a device, and not on the WR. */
    ACTION_KILL_PATH,
    ACTION_KILL_DEVICE,
    ACTION_CUT,
    ACTION_DOWN,
    ACTION_UP,
};

struct rule {
    int device; /* with RULE_ANY, each device counts its own WRs */
    struct srd_trap trap;
    enum action action;
    uint64_t time; /* the length of a hold, an RNR or an outage; 0 if it is not given */
    enum srd_status status;
    bool is_sent; /* the WR is sent even though its status is forced */
    int target;   /* the path or device to act on; RULE_ANY is the WR's own device */
};

struct rule_bounds {
    unsigned devices;
    unsigned paths;
};

bool rule_parse(const char *text, struct rule_bounds bounds, struct rule *rule, GError **error);

#endif
