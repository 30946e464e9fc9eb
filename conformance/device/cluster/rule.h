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
    ACTION_KILL_PATH,
    ACTION_KILL_DEVICE,
};

struct rule {
    int device; /* with RULE_ANY, each device counts its own WRs */
    struct srd_trap trap;
    enum action action;
    uint64_t time; /* the length of a hold or RNR; 0 is an RNR's default */
    enum srd_status status;
    bool is_sent; /* the WR is sent even though its status is forced */
    int target;   /* the path or device to kill; RULE_ANY is the WR's own device */
};

struct rule_bounds {
    unsigned devices;
    unsigned paths;
};

bool rule_parse(const char *text, struct rule_bounds bounds, struct rule *rule, GError **error);

#endif
