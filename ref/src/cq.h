/* Completion queues. A completed WR is its own queue entry. */
#ifndef SRD_CQ_H
#define SRD_CQ_H

#include "device.h"

struct srd_cq {
    struct srd_device *device;
    struct srd_list wrs;
    uint32_t unsolicited_room;
    size_t user_count;
};

#endif
