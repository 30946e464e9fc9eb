/* What the files of this folder share. */
#ifndef CLUSTER_INTERNAL_H
#define CLUSTER_INTERNAL_H

#include "capture/write.h"
#include "cluster.h"
#include "network/real/medium.h"
#include "rule.h"

/* One device of the cluster. */
struct member {
    char *path;
    struct launched launched;
    /* A second client of the device. Unlike launched.device, it is attached again after a reset. */
    struct srd_device *client;
    struct srd_counters counters; /* as last seen */
    int traps;                    /* the socket on which caught WRs arrive, or -1 */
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
    uint64_t epoch_offset;          /* from monotonic_now to Unix time */
    uint64_t packets;
    struct member members[MEDIUM_MAX_HOSTS];
    struct fault faults[SRD_MAX_TRAPS];
    unsigned fault_count;
    int catches; /* an epoll descriptor for the members' `traps` */
    int control;
    bool made_folder;
};

/* members.c */

bool member_start(struct cluster *cluster, unsigned device, GError **error);
void member_stop(struct member *member);

/* Returns a working client of the device, or NULL if it is dead. Also refreshes
 * member->counters. */
struct srd_device *member_connect(struct member *member);

void member_kill(struct member *member);

/* faults.c */

void faults_handle_catches(struct cluster *cluster);

/* Carries out a "kill path N" or "kill device N" at once, without waiting for a WR. */
bool faults_kill_now(struct cluster *cluster, const char *text, GError **error);

/* control.c */

bool control_open(struct cluster *cluster, GError **error);
void control_serve_one(struct cluster *cluster);
void control_close(struct cluster *cluster);

#endif
