/* The side of 'srdlab control': commands for a cluster or a device in another process. */
#ifndef CLUSTER_REMOTE_H
#define CLUSTER_REMOTE_H

#include "common/error.h"

#include <srd/srd.h>
#include <sys/un.h>

/* A command for a cluster is one datagram of words. The answer is one datagram that begins with one
 * of these two. */
enum {
    REMOTE_DONE = '+',
    REMOTE_REFUSED = '-',
    REMOTE_MAX_SIZE = 4096,
};

bool remote_control_address(const char *folder, struct sockaddr_un *name, GError **error);

/* Returns the cluster's answer, or NULL. */
char *remote_send_command(const char *folder, char *const *words, GError **error);

/* These two take the socket of any emulated device. */
bool remote_read_counters(const char *path, struct srd_counters *counters, GError **error);
bool remote_reset(const char *path, GError **error);

#endif
