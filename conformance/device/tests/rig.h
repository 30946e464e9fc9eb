/* A real srd-device for one test, on a loopback address of that test's own. */
#ifndef DEVICE_TESTS_RIG_H
#define DEVICE_TESTS_RIG_H

#include "process.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <srd/client.h>
#include <string.h>

struct rig {
    pid_t pid;
    char socket[64];
};

/* What the device holds for its clients, as far as /proc shows it. */
struct holdings {
    int descriptors;
    int mappings;
};

/* `prepare` may be NULL, and runs in the device's process before its program. */
struct rig rig_start(void (*prepare)(void));

/* Requires a clean exit, which under ASan means that its heap has no leak. */
void rig_stop(const struct rig *rig);

/* A bare connection, once the device listens. */
int rig_connect(const struct rig *rig);

/* Each waits until the device has nothing to do. */
struct holdings rig_holdings(const struct rig *rig);
void rig_await_holdings(const struct rig *rig, struct holdings expected);

/* For root only. The process stays dumpable, like one that this user has started. */
void rig_become_nobody(void);

#endif
