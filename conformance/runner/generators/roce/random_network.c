/* Two RoCE devices on a network with random faults. */
#include "fragments.h"

enum {
    MOST_EVENTS = 8,
};

static void emit_event(struct generator *g)
{
    unsigned kind = random_below(g, 7);

    if (kind < 3)
        emit(g,
             "stream on={a|a|b} op=%s count={1..20} size={0|8|100} max_size={100|3000|8000} "
             "depth={1|4|16} every={0|0|50us} buffers={1|4|32} repost={0|0|1ms}",
             can(g, CAN_RDMA | SRDLAB_CAN_IMMEDIATE) ? "{mix|mix|send|write|write_immediate|read}"
                                                     : "send");
    else if (kind < 5)
        emit(g, "netem{|| forward| reverse} delay {10us|100us 90us|1ms 1ms|500us reorder "
                "30%%|5ms}{| loss 3%%| loss 20%%| loss gemodel 5%% 15%%| loss 100%%}"
                "{|| duplicate 30%%| corrupt 10%%}{||| limit 5| rate 50mbit limit 8}");
    else
        emit(g, "{wait 30us|wait 2ms|wait 20ms|wait 200ms|heal}");
}

/* The faults may rightly have put the QPs in error, so the last messages go on a new connection. */
void write_random_roce_network(struct generator *g)
{
    emit(g, "hosts a b\n" LARGEST_MTU
            "\nconnect path_mtu={256|1024|4096} timeout=13 retry_cnt={3|6} max_rd_atomic={1|4|16} "
            "min_rnr_timer={1|12|16} send_psn={0|8388600|16777200}");
    emit(g, "stream op=%s count=10 max_size=3000 depth=4", can(g, CAN_RDMA) ? "mix" : "send");
    for (unsigned left = 2 + random_below(g, MOST_EVENTS - 1); left > 0; left--) {
        begin_case(g);
        emit_event(g);
    }
    begin_ending(g);
    emit(g, "heal\nexpect drained\nwait 100ms\nconnect\nmark\nstream count=2\nstream on=b "
            "count=2\nexpect drained");
    emit(g, "rule ROCE-REQ-1\ncheck failed = 0");
}
