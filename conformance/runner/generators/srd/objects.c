/* What a card's maker needs beyond the packets: protection domains, local keys, the states of a QP,
 * full completion queues, and lack of memory. */
#include "fragments.h"

static void write_domain_combination(struct generator *g, unsigned qp, unsigned ah, unsigned region)
{
    begin_fresh_case(g, "the QP is in domain %u, the AH in %u, the region in %u", qp, ah, region);
    emit(g, "answer open\nanswer data\ncreate qp domain=%u as q\nconnect domain=%u", qp, ah);
    if (has_regions(g))
        emit(g, "create region domain=%u as r", region);
    emit(g, "post recv qp=q count=8\npost recv count=2\nopen\nrepeat 2");
    emit_operations(g, "qp=q");
    emit(g, "post send\npost send qp=q to=other\ninject send\ninject send dest_qp=q");
    emit_if(g, SRDLAB_CAN_WRITE,
            "inject write dest_qp=q region=r\ninject write region=r offset=20");
    emit_if(g, SRDLAB_CAN_READ, "inject read dest_qp=q region=r\ninject read region=r");
    emit_if(g, SRDLAB_CAN_UD, "create qp domain=%u unreliable=1 as u\npost send qp=u", qp);
    emit_if(g, SRDLAB_CAN_AHS, "connect second=1 domain=%u\npost send qp=q second=1", region);
    emit_if(g, SRDLAB_CAN_STATES, "modify qp=q state=sqd\npost send qp=q\nmodify qp=q state=rts");
    emit(g, "expect drained\nend");
    emit_inspection(g);
}

static void write_domains(struct generator *g)
{
    const unsigned domains = 3;

    for (unsigned i = 0; i < domains * domains * domains; i++)
        write_domain_combination(g, i % domains, i / domains % domains, i / domains / domains);
}

static void write_local_keys(struct generator *g)
{
    static const char *const buffers[] = {"deregistered", "short", "late", "foreign", "read_only"};
    static const unsigned sizes[] = {0, 2, 3, 100, 1000, 70000};

    emit(g, "answer open\nanswer data");
    emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD, "create qp unreliable=1 as u");
    FOR_EACH (const char *, buffer, buffers) {
        FOR_EACH (unsigned, size, sizes) {
            begin_case(g);
            FOR_EACH_OPERATION (g, op) {
                if (op->is_rdma || *size <= 1000)
                    emit(g, "post %s\npost %s size=%u buffer=%s", op->post, op->post, *size,
                         *buffer);
            }
            if (*size <= 1000)
                emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD, "post send qp=u size=%u buffer=%s",
                        *size, *buffer);
            emit(g, "post send\nexpect drained");
            if (!can(g, SRDLAB_CAN_QPS | SRDLAB_CAN_STATES))
                continue;
            emit(g, "create qp as q\nmodify qp=q state=sqd");
            FOR_EACH_OPERATION (g, op)
                emit(g, "post %s qp=q size=%u buffer=%s\npost send qp=q", op->post, *size, *buffer);
            emit(g, "modify qp=q state=rts\nexpect drained\ndestroy q");
        }
    }
}

static void emit_packets_for_the_qp(struct generator *g)
{
    emit(g, "post recv qp=q count=2\ninject send dest_qp=q\ninject ud dest_qp=q");
    emit_if(g, SRDLAB_CAN_WRITE, "inject write dest_qp=q region=r");
    emit_if(g, SRDLAB_CAN_READ, "inject read dest_qp=q region=r");
    emit(g, SETTLE);
}

static void write_ends_in_each_state(struct generator *g)
{
    static const char *const successors[] = {"rtr", "rts", "sqd", "rts", "sqd"};
    static const char *const ends[] = {"destroy q", "fail q"};

    for (unsigned steps = 0; steps <= G_N_ELEMENTS(successors); steps++) {
        for (unsigned i = 0; i < (can(g, SRDLAB_CAN_UD) ? 4U : 2U); i++) {
            begin_fresh_case(g, "a QP takes %u steps, and ends", steps);
            emit_receiver(g, 0);
            emit(g, "answer open\ncreate qp state=init %s as q", i / 2 ? "unreliable=1" : "");
            emit_packets_for_the_qp(g);
            for (unsigned step = 0; step < steps; step++) {
                emit(g, "modify qp=q state=%s\npost send qp=q", successors[step]);
                emit_packets_for_the_qp(g);
                emit(g, "wait rto_max");
            }
            emit(g, "%s", ends[i % 2]);
            emit_drain(g);
        }
    }
}

static void write_events_in_sqd(struct generator *g)
{
    static const char *const events[] = {"disconnect",
                                         "inject reset of=p",
                                         "inject ack of=p",
                                         "inject ack of=p verdict=rnr",
                                         ("wait " PAST_DEADLINE),
                                         "fail q"};

    FOR_EACH (const char *, event, events) {
        if (!can(g, SRDLAB_CAN_AHS) && g_str_equal(*event, "disconnect"))
            continue;
        begin_fresh_case(g, "an event meets WRs that are held in SQD");
        emit(g,
             "create qp as q\nanswer open\npost send qp=q\nawait data as p\nmodify qp=q state=sqd");
        emit_operations(g, "qp=q");
        emit(g, "post send qp=q to=other\n%s\nwait rto_max\nmodify qp=q state=rts", *event);
        emit_drain(g);
    }
}

static void write_posts_around_sqd(struct generator *g)
{
    FOR_EACH_OPERATION (g, op) {
        begin_fresh_case(g, "%s is posted before SQD, and during it", op->stream_op);
        emit(g, "create qp as q\nanswer open\nanswer data loss=30\nrepeat 6");
        emit(g, "post %s qp=q size=%u\nwait i*15us\nmodify qp=q state=sqd", op->post, op->size);
        emit(g, "post %s qp=q size=%u\npost send\nwait i*deadline/2", op->post, op->size);
        emit(g, "modify qp=q state=rts\nexpect drained\nend");
        begin_fresh_case(g, "a %s that has begun goes on in SQD", op->stream_op);
        emit(g, "create qp as q\nanswer open window=1\nlenient off\nrule SRD-WR-17");
        emit(g, "post %s qp=q size=%u as w\nawait data\nmodify qp=q state=sqd", op->post, op->size);
        if (op->needs_receive_wr)
            emit(g, "answer data %s verdict=rnr times=2", op->is_rdma ? "flags!=0" : "");
        emit(g, "answer data\nexpect drained\nlenient on");
    }
}

static void write_states(struct generator *g)
{
    write_ends_in_each_state(g);
    write_events_in_sqd(g);
    write_posts_around_sqd(g);
}

static void write_completion_queues(struct generator *g)
{
    static const unsigned depths[] = {1, 2, 3, 16, 64};
    static const char *const ends[] = {"", "fail q"};

    FOR_EACH (unsigned, depth, depths) {
        FOR_EACH (const char *, end, ends) {
            begin_fresh_case(g, "a completion queue of %u overflows", *depth);
            emit_receiver(g, 4);
            emit(g, "answer open\nanswer data\ncreate qp cq_depth=%u %s as q", *depth,
                 can(g, SRDLAB_CAN_UNSOLICITED) ? "unsolicited=1" : "");
            emit(g, "repeat 2\npause qp=q\nrepeat %u\npost send qp=q\npost recv qp=q", *depth + 4);
            emit(g, "inject send dest_qp=q");
            emit_if(g, SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_UNSOLICITED,
                    "inject write dest_qp=q region=r offset=16*i immediate=i unsolicited=1");
            emit(g, "end");
            emit_packets_for_the_qp(g);
            emit_operations(g, "qp=q");
            emit(g, "post send\ninject send\nwait rto_max\n%s\nresume qp=q", *end);
            emit_drain(g);
            emit_inspection(g);
            emit(g, "end");
        }
    }
}

/* Each allocation of a workload fails in turn. The monitor then requires only the truth. */
static void write_starvation(struct generator *g)
{
    const unsigned allocations = 60;

    for (unsigned skip = 0; skip < 2 * allocations; skip++) {
        begin_fresh_case(g, "allocation %u fails", skip / 2);
        emit_receiver(g, 8);
        emit(g, "answer open\nanswer data dest_qp=5 verdict=rnr times=1\nanswer data skip=1");
        emit(g, "starve skip=%u count=%s\nrepeat 2", skip / 2, skip % 2 ? "{2..9}" : "1");
        FOR_EACH_ARRIVAL (g, kind)
            emit(g, "inject %s %s as p\ninject %s like=p", kind->type, kind->keys, kind->type);
        emit(g, "inject send qkey=1 as p\ninject send like=p\nopen\npost send dest_qp=5");
        emit_operations(g, "");
        emit_if(g, SRDLAB_CAN_QPS, "create qp as q\npost recv qp=q\ninject send dest_qp=q");
        emit_if(g, SRDLAB_CAN_WRITE, "create region as r\ninject write region=r");
        emit(g, "post send to=other\nwait 2*rto_max\nend\nrestart");
    }
}

const struct sweep object_sweeps[] = {
    {"objects/starvation", "Each memory allocation fails in turn", write_starvation,
     .needs = SRDLAB_CAN_STARVE},
    {"objects/domains", "A QP, an AH and a region are in each combination of protection domains",
     write_domains, .needs = SRDLAB_CAN_QPS | SRDLAB_CAN_DOMAINS},
    {"objects/local-keys", "Each operation has each kind of faulty local key", write_local_keys,
     .needs = SRDLAB_CAN_LKEYS},
    {"objects/states", "A QP sends, receives and ends in each of its states", write_states,
     .needs = SRDLAB_CAN_QPS | SRDLAB_CAN_STATES, .prefers_ecn = true},
    {"objects/completion-queues", "More completions are due than a queue holds",
     write_completion_queues, .needs = SRDLAB_CAN_QPS | SRDLAB_CAN_CQ},
    {0},
};
