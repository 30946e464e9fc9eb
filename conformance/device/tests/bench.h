/* Real devices on loopback, and applications on them. A function that cannot do its job aborts, so
 * that forked children can use it too. */
#ifndef TESTS_BENCH_H
#define TESTS_BENCH_H

#include <srd/client.h>

#include <stdio.h>
#include <stdlib.h>
#include <sys/types.h>

#define MUST(condition) \
    ((condition) ? (void)0 : ((void)fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))

enum {
    DEPTH = 64,
    NOBODY = 65534,
};

struct card {
    pid_t pid;
    char path[48];
    struct srd_address address;
};

struct application {
    struct srd_device *device;
    struct srd_pd *pd;
    struct srd_cq *cq;
    struct srd_qp *qp;
    uint32_t key;
    char memory[256]; /* registered for every access */
};

/* What a peer has to know of an application. */
struct name {
    struct srd_address address;
    uint16_t qp;
    uint64_t memory;
    uint32_t key;
};

/* It ends with this process. Each `index` has an address of its own. */
struct card card_start(unsigned index);
struct srd_address card_address(unsigned index);

/* With SIGTERM, after which it has to exit with 0; under a sanitizer, a leak would change that. */
void card_stop(const struct card *card);

/* Its descriptors and shared mappings. */
int card_holdings(const struct card *card);

void application_open(struct application *self, const struct card *card);
struct name application_name(const struct application *self);

/* Of the first eight bytes of its memory, and for RDMA of the peer's. */
int application_post(struct application *self, enum srd_opcode opcode, const struct name *peer);

/* Into the last eight. */
void application_receive(struct application *self, uint64_t id);
struct srd_completion application_await(struct application *self);

/* Sends a message from one to the other, and checks it. */
void application_greet(struct application *from, struct application *to);

/* Runs `body` in a child, which must not return, and waits until that has stopped itself. */
pid_t child_until_stopped(void (*body)(const struct card *card), const struct card *card);

/* Whether it gives true, in a child. */
bool child_finds(bool (*body)(const struct card *card), const struct card *card);

/* If this is root. */
void become_nobody(void);

#define AWAIT(condition)                        \
    for (int tries = 0; !(condition); tries++) { \
        MUST(tries < 30000);                    \
        usleep(1000);                           \
    }

#endif
