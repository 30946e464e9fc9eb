#include "fragments.h"

#define IN_THE_REGION "address=r.address+64 rkey=r.rkey"

enum {
    /* SRD-PATH-6 is judged by blocks of 1,024 packets. A port has one block to fail in, and is
     * watched in the next two. */
    THREE_BLOCKS = 3200,
};

static const struct operation operations[] = {
    {"send", "ack", "send", 0, 100, false, true},
    {"write", "ack", "write", SRDLAB_CAN_WRITE, 4000, true, false},
    {"write immediate=0x1234abcd", "ack", "write_immediate",
     SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE, 4000, true, true},
    {"read", "response", "read", SRDLAB_CAN_READ, 4000, true, false},
    {0},
};

static const struct arrival arrivals[] = {
    {"send", "", "size", 40, 0},
    {"send", "immediate=0x1234abcd", "size", 40, SRDLAB_CAN_IMMEDIATE},
    {"write", IN_THE_REGION, "size", 56, SRDLAB_CAN_WRITE},
    {"write", IN_THE_REGION " immediate=0x1234abcd", "size", 56,
     SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE},
    {"read", IN_THE_REGION, "extent", 56, SRDLAB_CAN_READ},
    {"ud", "dest_qp=u", "size", 28, SRDLAB_CAN_QPS | SRDLAB_CAN_UD},
    {0},
};

const struct operation *next_operation(const struct generator *g, const struct operation *previous)
{
    const struct operation *op = previous ? previous + 1 : operations;

    while (op->post && !can(g, op->needs))
        op++;
    return op->post ? op : NULL;
}

const struct arrival *next_arrival(const struct generator *g, const struct arrival *previous)
{
    const struct arrival *kind = previous ? previous + 1 : arrivals;

    while (kind->type && !can(g, kind->needs))
        kind++;
    return kind->type ? kind : NULL;
}

bool has_regions(const struct generator *g)
{
    return can(g, SRDLAB_CAN_WRITE) || can(g, SRDLAB_CAN_READ);
}

void begin_fresh_case(struct generator *g, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *title = g_strdup_vprintf(format, arguments);

    va_end(arguments);
    begin_case(g);
    emit(g, "# %s\n" SETTLE "\nanswer off\nrestart\nforget", title);
}

void emit_receiver(struct generator *g, unsigned receive_wrs)
{
    emit(g, "connect\npost recv count=%u", receive_wrs);
    if (has_regions(g))
        emit(g, "create region size=10000 as r");
    emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD,
            "create qp unreliable=1 as u\npost recv qp=u count=%u", receive_wrs);
    emit(g, "open as c");
}

void emit_arrivals(struct generator *g)
{
    FOR_EACH_ARRIVAL (g, kind)
        emit(g, "inject %s %s", kind->type, kind->keys);
}

void emit_operations(struct generator *g, const char *keys)
{
    FOR_EACH_OPERATION (g, op)
        emit(g, "post %s size=%u %s", op->post, op->size, keys);
}

void emit_inspection(struct generator *g)
{
    if (has_regions(g))
        emit(g, "inspect memory region=r");
}

void emit_checkup(struct generator *g)
{
    emit(g, "answer off\nanswer open\nanswer data dest_qp=6 verdict=rnr times=3");
    emit(g, "answer data dest_qp=6 loss=30\nanswer data dest_qp=77 skip=2 duplicate=50");
    emit(g, "post send dest_qp=6\npost send dest_qp=5");
    emit_operations(g, "");
    emit(g, "wait " PAST_DEADLINE "\nanswer data\nlenient off\nexpect drained\nlenient on");
    emit(g, "post recv count=2\nopen as final\ninject send context=final as final_send");
    emit(g, "inject send context=final qkey=1\ninject send like=final_send");
}

void emit_dead_ports(struct generator *g, unsigned group, const char *stream_op)
{
    emit(g, "answer off\nanswer open\nanswer data port!=%u modulo=%d held=1", group, PORT_GROUPS);
    emit(g, "stream op=%s count=%d size=16 depth=64\nexpect drained", stream_op, THREE_BLOCKS);
}

void emit_drain(struct generator *g)
{
    emit(g, "answer off\nanswer open\nanswer data\nlenient off\nexpect drained\nlenient on");
}
