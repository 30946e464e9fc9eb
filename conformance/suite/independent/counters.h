/* The counters of work-requests.md (SRD-WR-12). */
#ifndef COUNTERS_H
#define COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

struct counters {
    uint64_t tx_pkts;
    uint64_t tx_bytes;
    uint64_t rx_pkts;
    uint64_t rx_bytes;
    uint64_t rx_drops;
    uint64_t send_wrs;
    uint64_t send_bytes;
    uint64_t recv_wrs;
    uint64_t recv_bytes;
    uint64_t rdma_read_wrs;
    uint64_t rdma_read_bytes;
    uint64_t rdma_write_wrs;
    uint64_t rdma_write_bytes;
    uint64_t rdma_read_wr_err;
    uint64_t rdma_write_wr_err;
    uint64_t rdma_read_resp_bytes;
    uint64_t rdma_write_recv_bytes;
    uint64_t retrans_pkts;
    uint64_t retrans_bytes;
    uint64_t retrans_timeout_events;
    uint64_t impaired_remote_conn_events;
    uint64_t unresponsive_remote_events;
};

/* False if no counter has that name. */
bool counters_read(const struct counters *counters, const char *name, uint64_t *value);

#endif
