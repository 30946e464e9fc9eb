/* The requirements of SRD that the runner has to know by name. */
#include "srd_protocol.h"

static const char *const independent_of_timing[] = {
    "SRD-PKT-1", "SRD-PKT-2",  "SRD-PKT-4", "SRD-EXT-6", "SRD-CTX-2", "SRD-SEQ-5", "SRD-ACK-2",
    "SRD-ACK-3", "SRD-TIME-1", "SRD-EXT-7", "SRD-ECN-4", "SRD-STL-1", "SRD-STL-3", NULL,
};

static const char *const hold_without_memory[] = {
    "SRD-PKT-1", "SRD-PKT-2", "SRD-PKT-4", "SRD-ACK-2", "SRD-ACK-3",
    "SRD-ACK-4", "SRD-RCV-3", "SRD-WR-2",  NULL,
};

static const struct statistical_rule statistical[] = {
    {"SRD-PATH-1", "ports"},
    {"SRD-PATH-2", "ports"},
    {"SRD-PATH-3", "ports"},
    {"SRD-PATH-6", "ports"},
    {"SRD-CC-1", "in-flight"},
    {"SRD-CC-2", "retransmissions"},
    {NULL, NULL},
};

const struct rules srd_rules = {
    .of_progress = "SRD-WR-1",
    .of_writes = "SRD-RDMA-2",
    .of_reads = "SRD-RDMA-7",
    .of_stateless_writes = "SRD-STL-12",
    .of_stateless_reads = "SRD-STL-6",
    .independent_of_timing = independent_of_timing,
    .hold_without_memory = hold_without_memory,
    .statistical = statistical,
};
