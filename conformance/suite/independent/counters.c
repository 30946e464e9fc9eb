#include "counters.h"

#include <glib.h>
#include <stddef.h>

#define COUNTER(member) .name = #member, .offset = offsetof(struct counters, member)

static const struct {
    const char *name;
    size_t offset;
} names[] = {
    {COUNTER(tx_pkts)},
    {COUNTER(tx_bytes)},
    {COUNTER(rx_pkts)},
    {COUNTER(rx_bytes)},
    {COUNTER(rx_drops)},
    {COUNTER(send_wrs)},
    {COUNTER(send_bytes)},
    {COUNTER(recv_wrs)},
    {COUNTER(recv_bytes)},
    {COUNTER(rdma_read_wrs)},
    {COUNTER(rdma_read_bytes)},
    {COUNTER(rdma_write_wrs)},
    {COUNTER(rdma_write_bytes)},
    {COUNTER(rdma_read_wr_err)},
    {COUNTER(rdma_write_wr_err)},
    {COUNTER(rdma_read_resp_bytes)},
    {COUNTER(rdma_write_recv_bytes)},
    {COUNTER(retrans_pkts)},
    {COUNTER(retrans_bytes)},
    {COUNTER(retrans_timeout_events)},
    {COUNTER(impaired_remote_conn_events)},
    {COUNTER(unresponsive_remote_events)},
};

bool counters_read(const struct counters *counters, const char *name, uint64_t *value)
{
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (g_strcmp0(names[i].name, name) == 0) {
            *value = G_STRUCT_MEMBER(uint64_t, counters, names[i].offset);
            return true;
        }
    }
    return false;
}
