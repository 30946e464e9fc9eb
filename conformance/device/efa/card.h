/* An emulated EFA card, together with its kernel driver. It carries out uverbs commands and serves
 * EFA's queues, with a libsrd device as its engine. It trusts nothing that a program gives it. */
#ifndef EFA_CARD_H
#define EFA_CARD_H

#include "common/error.h"
#include "device/server/traps.h"

/* What older cards lack. */
enum efa_capability {
    EFA_RDMA_READ = 1 << 0,
    EFA_RDMA_WRITE = 1 << 1,
    EFA_UNSOLICITED_RECEIVE = 1 << 2,
    EFA_DIRECT_QUEUES = 1 << 3,
};

/* Reads their names, with commas between them. */
bool efa_capabilities_parse(const char *text, unsigned *capabilities, GError **error);

struct efa_options {
    unsigned without; /* of enum efa_capability */
    bool enforces_memlock;
};

/* What the cards of a cluster share: their options, and the processes that use them. */
struct efa_driver *efa_driver_new(const struct efa_options *options);
void efa_driver_free(struct efa_driver *driver);

/* When this is readable, a thread waits to unmap memory until efa_driver_take_unmaps is called. */
int efa_driver_descriptor(const struct efa_driver *driver);
void efa_driver_take_unmaps(struct efa_driver *driver);

struct efa_card_config {
    unsigned index;
    struct srd_address address;
    uint32_t mtu;
    struct traps *traps;
    void (*send_packets)(void *context); /* sends those that the engine has ready */
    void *context;
};

struct efa_card *efa_card_new(struct efa_driver *driver, const struct efa_card_config *config,
                              struct srd_device *engine);
void efa_card_free(struct efa_card *card);

/* Call this before the engine is destroyed. Programs that have the card open get
 * IBV_EVENT_DEVICE_FATAL, and all their WRs fail from then on. */
void efa_card_lose_engine(struct efa_card *card);
void efa_card_set_engine(struct efa_card *card, struct srd_device *engine);

/* Only tells programs of it. The network has to drop the packets. */
void efa_card_set_port(struct efa_card *card, bool is_up);

/* A doorbell is plain memory, so while this holds, the card has to be polled. */
bool efa_card_has_queues(const struct efa_card *card);

/* These return whether they found anything to do. Post the receives before the engine gets a
 * packet, so that one which was posted before the packet was sent is there for it. */
bool efa_card_post_receives(struct efa_card *card);
bool efa_card_post_sends(struct efa_card *card);
bool efa_card_deliver_completions(struct efa_card *card);

#endif
