#include "counter_names.h"

const char *const counter_names[COUNTERS + 1] = {
    [TX_PKTS] = "tx_pkts",
    [TX_BYTES] = "tx_bytes",
    [RX_PKTS] = "rx_pkts",
    [RX_BYTES] = "rx_bytes",
    [RX_DROPS] = "rx_drops",
    [SEND_WRS] = "send_wrs",
    [SEND_BYTES] = "send_bytes",
    [RECV_WRS] = "recv_wrs",
    [RECV_BYTES] = "recv_bytes",
    [RDMA_READ_WRS] = "rdma_read_wrs",
    [RDMA_READ_BYTES] = "rdma_read_bytes",
    [RDMA_READ_WR_ERR] = "rdma_read_wr_err",
    [RDMA_READ_RESP_BYTES] = "rdma_read_resp_bytes",
    [RDMA_WRITE_WRS] = "rdma_write_wrs",
    [RDMA_WRITE_BYTES] = "rdma_write_bytes",
    [RDMA_WRITE_WR_ERR] = "rdma_write_wr_err",
    [RDMA_WRITE_RECV_BYTES] = "rdma_write_recv_bytes",
    [RETRANS_PKTS] = "retrans_pkts",
    [RETRANS_BYTES] = "retrans_bytes",
    [UNRESPONSIVE_REMOTE_EVENTS] = "unresponsive_remote_events",
};
