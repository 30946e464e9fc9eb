/* A real srd-device for one test, on a loopback address of that test's own. */
#ifndef DEVICE_TESTS_FIXTURE_H
#define DEVICE_TESTS_FIXTURE_H

#include "process.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <signal.h>
#include <srd/client.h>
#include <string.h>

struct fixture {
    pid_t pid;
    char socket[64];
};

/* The resources that the device holds for its clients, as far as /proc shows them. */
struct resources {
    int descriptors;
    int mappings;
};

/* `prepare` may be NULL, and runs in the device's process before its program. */
struct fixture fixture_start(void (*prepare)(void));

/* Requires a clean exit, which under ASan means that its heap has no leak. */
void fixture_stop(const struct fixture *fixture);

/* Returns a connection on which no hello has been sent, once the device listens. */
int fixture_connect(const struct fixture *fixture);

/* Each waits until the device has nothing to do. */
struct resources fixture_resources(const struct fixture *fixture);
void fixture_await_resources(const struct fixture *fixture, struct resources expected);

/* For root only. The process stays dumpable, like one that this user has started. */
void fixture_become_nobody(void);

#endif
