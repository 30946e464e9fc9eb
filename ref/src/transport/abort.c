#include "transport/abort.h"

#include "support/assert.h"
#include "transport/scheduler.h"
#include "transport/sent_packet.h"

void srd_abort_wr(struct srd_wr *wr, enum srd_status status)
{
    SRD_ASSERT(status != SRD_SUCCESS);
    while (!srd_list_empty(&wr->sent_packets))
        srd_sent_packet_resolve(SRD_LIST_FIRST(&wr->sent_packets, struct srd_sent_packet, wr_link));
    srd_wr_complete(wr, status);
}

void srd_abort_waiting_wrs(struct srd_peer *peer, enum srd_status status)
{
    struct srd_wr *wr;

    while ((wr = srd_scheduler_next_wr(peer)))
        srd_abort_wr(wr, status);
}
