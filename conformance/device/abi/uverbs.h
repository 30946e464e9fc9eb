/* The interface between the library that stands in for the kernel's uverbs devices, and the driver
 * of the emulated EFA cards. Both come from one build.
 *
 * Each open device is a connection, and a memory file that the program takes for the device node.
 * The file begins with a struct uverbs_page. libefa maps its queues and doorbells from the rest. */
#ifndef DEVICE_UVERBS_H
#define DEVICE_UVERBS_H

#include <stdint.h>

/* The cluster's folder. It has a socket named UVERBS_NODE and a number for each card, and the
 * folders "dev" and "sys". */
#define CLUSTER_VARIABLE "SRDLAB_RACK"
#define COUNT_VARIABLE "SRDLAB_DEVICE_COUNT"

/* Which cards a process sees: numbers with commas between them, or this word. By default, all. */
#define CHOICE_VARIABLE "SRDLAB_DEVICE"
#define CHOICE_BY_RANK "rank"

#define UVERBS_NODE "uverbs"
#define UVERBS_CARD_NAME "efa_%u"
#define UVERBS_FILE_NAME "srdlab-uverbs"
/* The cards have a PCI domain of their own, and each is alone on the bus of its number. */
#define UVERBS_PCI_DOMAIN "0efa"
/* That of the first card. It is a locally administered one. */
#define UVERBS_FIRST_GUID UINT64_C(0x0253524400000001)

enum {
    UVERBS_VERSION = 1,
    UVERBS_MAX_CARDS = 64,
    UVERBS_MAX_CQS = 512, /* every CQ's handle is below this */
    UVERBS_NODE_TYPE = 7, /* the kernel's RDMA_NODE_UNSPECIFIED */
    UVERBS_MAX_CORE = 384,
    UVERBS_MAX_DRIVER = 128,
};

/* Every request gets a reply. */
enum uverbs_op {
    /* Carries a descriptor of /proc/self/mem if the process can open it. The reply carries the
     * memory file. */
    UVERBS_OPEN,
    UVERBS_MAPPED, /* `value` is the address at which the process has mapped the page */
    /* Carries a userfaultfd, on which the kernel tells when the process unmaps memory. Without one,
     * the driver is to close the one that it has. */
    UVERBS_WATCH,
    /* A command is in the page. `value` is RLIMIT_MEMLOCK. CREATE_CQ carries its channel. The
     * replies to GET_CONTEXT and CREATE_COMP_CHANNEL carry the descriptor that they return. */
    UVERBS_COMMAND,
    UVERBS_REFRESH, /* brings the counters in sysfs up to date; it needs no UVERBS_OPEN */
};

struct uverbs_request {
    uint32_t version;
    uint32_t op;
    uint64_t value;
};

/* The kernel's commands and responses have a part for its core, and one for the driver. */
struct uverbs_parts {
    _Alignas(uint64_t) uint8_t core[UVERBS_MAX_CORE];
    uint8_t driver[UVERBS_MAX_DRIVER];
};

struct uverbs_command {
    uint32_t number; /* of enum ib_uverbs_write_cmds, or an extended one */
    uint32_t core_size;
    uint32_t response_size; /* the room for the core's part */
    struct uverbs_parts parts;
};

/* libibverbs leaves parts of its commands uninitialised. Valgrind would report them in a message,
 * so they go through memory. */
struct uverbs_page {
    uint64_t probe;            /* holds its own address in the process */
    _Atomic uint32_t progress; /* the card adds to it whenever it has worked on the rings */
    struct uverbs_command command;
};

struct uverbs_reply {
    int64_t error;
    struct uverbs_parts parts;
};

#endif
