/* The requirements of RoCE that the runner has to know by name. */
#include "roce_protocol.h"

static const char *const independent_of_timing[] = {
    "ROCE-FMT-1", "ROCE-FMT-2", "ROCE-FMT-4", "ROCE-FMT-5", "ROCE-FMT-6", NULL,
};

const struct rules roce_rules = {
    .of_progress = "ROCE-REQ-6",
    .of_writes = "ROCE-RSP-14",
    .of_reads = "ROCE-RSP-14",
    .independent_of_timing = independent_of_timing,
    .hold_without_memory = (const char *const[]){NULL},
    .statistical = (const struct statistical_rule[]){{NULL, NULL}},
};
