/* Writes libsrd's trace events as JSON Lines, one file for each host of a test, if the environment
 * variable SRDLAB_EVENT_LOG names a folder. ref/README.md describes the format. */
#ifndef REF_EVENT_LOG_H
#define REF_EVENT_LOG_H

#include <srd/trace.h>
#include <stdio.h>

struct event_log {
    FILE *file;    /* NULL while nothing is logged */
    char *path;    /* of that file */
    char *problem; /* the last text that was returned */
};

/* Starts to log that device's events. A restarted device continues its host's file. This and the
 * next return NULL, or what went wrong. */
const char *event_log_start(struct event_log *log, struct srd_device *device, const char *test,
                            const struct srd_address *host, bool is_restart);

const char *event_log_flush(struct event_log *log);

/* The device must have been destroyed. */
void event_log_close(struct event_log *log);

#endif
