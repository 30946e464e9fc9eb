/* What the parts of a rack share. */
#ifndef CLUSTER_INTERNAL_H
#define CLUSTER_INTERNAL_H

#include "capture/write.h"
#include "cluster.h"
#include "network/real/medium.h"
#include "rule.h"

struct member {
    char *path;
    struct launched launched;
    struct srd_device *client;    /* a client that, unlike the first, is replaced after a reset */
    struct srd_counters counters; /* as last seen */
    int traps;                    /* or -1 */
};

struct fault {
    char *text;
    struct rule rule;
    uint64_t fired;
};

struct cluster {
    struct cluster_config options;
    struct medium *medium;
    struct event_queue *events;
    struct fabric *fabric;
    struct capture_writer *capture; /* or NULL */
    uint64_t epoch_offset;          /* over monotonic_now */
    uint64_t packets;
    struct member members[MEDIUM_MAX_HOSTS];
    struct fault faults[SRD_MAX_TRAPS];
    unsigned fault_count;
    int catches; /* readable while a trap's socket is */
    int control;
    bool made_folder;
};

/* members.c */

bool member_start(struct cluster *cluster, unsigned device, GError **error);
void member_stop(struct member *member);

/* NULL if the device is dead. Brings the counters up to date. */
struct srd_device *member_connect(struct member *member);

void member_kill(struct member *member);

/* faults.c */

void faults_handle_catches(struct cluster *cluster);

/* One that starts with "kill", and needs no WR. */
bool faults_kill_now(struct cluster *cluster, const char *text, GError **error);

/* control.c */

bool control_open(struct cluster *cluster, GError **error);
void control_serve_one(struct cluster *cluster);
void control_close(struct cluster *cluster);

#endif
