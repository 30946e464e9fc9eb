/* The counters of spec/work-requests.md whose values follow from calls, packets and completions. */
#ifndef CODEC_COUNTER_NAMES_H
#define CODEC_COUNTER_NAMES_H

enum counter {
    TX_PKTS,
    TX_BYTES,
    RX_PKTS,
    RX_BYTES,
    RX_DROPS,
    SEND_WRS,
    SEND_BYTES,
    RECV_WRS,
    RECV_BYTES,
    RDMA_READ_WRS,
    RDMA_READ_BYTES,
    RDMA_READ_WR_ERR,
    RDMA_READ_RESP_BYTES,
    RDMA_WRITE_WRS,
    RDMA_WRITE_BYTES,
    RDMA_WRITE_WR_ERR,
    RDMA_WRITE_RECV_BYTES,
    RETRANS_PKTS,
    RETRANS_BYTES,
    UNRESPONSIVE_REMOTE_EVENTS,
    COUNTERS,
};

/* By enum counter; ends with NULL. */
extern const char *const counter_names[COUNTERS + 1];

#endif
