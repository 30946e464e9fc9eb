/* Random steps of an application and of its peers, which reach the combinations that no list has.
 */
#include "fragments.h"

#define HOST "{peer|peer|peer|other|sibling}"
#define TO "to=" HOST " dest_qp={5|6|77|77}"
#define SIZE "size={0..40|0..1100|16}"
#define RDMA_SIZE "size={0..40|0..3000|0..20000}"
#define VERDICT "verdict={accepted|accepted|accepted|accepted|rnr|rnr|bad_qp|bad_rkey|no_ah|99}"
#define NEARBY "psn=s.psn+{0..9}-{0..4} lag={0..3|0..40}"
#define PLACE "region=r offset={0..200|9990..10001}"

enum {
    STEPS = 2500,
    RDMA_WITH_IMMEDIATE = SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE,
};

/* `s` is a packet that a peer sent, and `d` and `e` are packets that the IUT sent. */
static const struct step {
    unsigned weight;
    uint64_t needs;
    const char *text;
} steps[] = {
    {6, 0, "post send " TO " " SIZE},
    {1, SRDLAB_CAN_QPS, "post send to=iut qp=impatient " SIZE},
    {1, 0, "post send " TO " size=max_send+{0..1}"},
    {2, SRDLAB_CAN_IMMEDIATE, "post send " TO " immediate={0|1..99999}"},
    {4, SRDLAB_CAN_QPS, "post send qp=q " TO},
    {2, SRDLAB_CAN_WRITE, "post write " TO " " RDMA_SIZE},
    {2, RDMA_WITH_IMMEDIATE, "post write " TO " " RDMA_SIZE " immediate={0|1..99999}"},
    {2, RDMA_WITH_IMMEDIATE | SRDLAB_CAN_QPS, "post write qp=q " TO " " RDMA_SIZE " immediate=1"},
    {2, SRDLAB_CAN_READ, "post read " TO " " RDMA_SIZE},
    {1, SRDLAB_CAN_READ | SRDLAB_CAN_QPS, "post read qp=q " TO " " RDMA_SIZE},
    {1, SRDLAB_CAN_UD | SRDLAB_CAN_QPS, "post send qp=u " TO " " SIZE},
    {1, SRDLAB_CAN_UD | SRDLAB_CAN_QPS | SRDLAB_CAN_WRITE, "post write qp=u"},
    {1, SRDLAB_CAN_LKEYS, "post send " TO " buffer={deregistered|short|late|foreign|read_only}"},
    {1, SRDLAB_CAN_QPS | SRDLAB_CAN_STATES,
     "modify qp=q state=sqd\npost send qp=q " TO
     " size={16|16|max_send+1}\ninject send context=c dest_qp=q\n"
     "wait {0|100us|rto_max}\nmodify qp=q state=rts"},
    {6, 0, "post recv size={8928|8928|0..40} count={1..3}"},
    {2, SRDLAB_CAN_QPS, "post recv qp=q"},
    {1, SRDLAB_CAN_QPS, "{fail q|}\ndestroy q\ncreate qp {number=q|} rnr_retry={0..7} as q"},
    {1, SRDLAB_CAN_QPS | SRDLAB_CAN_UNSOLICITED, "destroy q\ncreate qp unsolicited={0|1} as q"},
    {1, SRDLAB_CAN_AHS, "{connect|disconnect} second={0|0|1} to=" HOST},
    {1, SRDLAB_CAN_AHS, "post send second=1 " TO},
    {1, SRDLAB_CAN_WRITE, "inspect memory region=r\n{destroy r|}\ncreate region size=10000 as r"},
    {4, 0, "forget\nawait data within=100us as {d|e}"},
    {3, 0, "inject ack of={d|e} " VERDICT},
    {2, 0, "inject ack of=d ranges=d.psn+{1..2}..d.psn+{2..6}:{accepted|rnr|bad_qp}"},
    {2, 0, "inject response of={d|e} {||size=16|verdict=bad_rkey}"},
    {1, 0, "inject reset of={d|e}"},
    {2, 0,
     "answer off\nanswer open {||window=1|window=5|idle_ms=200|capabilities=1|max_packet=1232} "
     "loss={0|0|50} duplicate={0|30}\n"
     "answer data dest_qp=5 " VERDICT " times={1..9}\n"
     "answer data {|dest_qp=77} loss={0|10|50} duplicate={0|30} jitter={0|50us|2ms} held={0|0|1}"},
    {1, 0, "open from=" HOST " within=ack_delay as c\ninject send context=c as s"},
    {1, 0, "inject open from=" HOST " nonce=c.nonce"},
    {6, 0, "inject send context=c " SIZE " {||lag=0|qkey=1} as s"},
    {3, 0, "inject send {like|copy}=s"},
    {4, 0, "inject send context=s " NEARBY " " SIZE " {|as s}"},
    {1, 0, "inject send context=s psn=s.psn+c.window+{0..2}-1 floor=s.psn"},
    {1, 0, "inject send context=s {flip=30|cut=30|version=2|type=12}"},
    {2, SRDLAB_CAN_QPS, "inject send context=c dest_qp=q as s"},
    {3, SRDLAB_CAN_WRITE, "inject write context=c " PLACE " as w\n{inject write like=w|}"},
    {2, RDMA_WITH_IMMEDIATE | SRDLAB_CAN_QPS,
     "inject write context=c " PLACE " {dest_qp=q|} immediate={0..99999} unsolicited={0|0|1}"},
    {3, SRDLAB_CAN_READ,
     "inject read context=c " PLACE " extent={0..300} as w\n{inject read like=w|}"},
    {1, SRDLAB_CAN_UD | SRDLAB_CAN_QPS, "{post recv qp=u|}\ninject ud dest_qp={u|u|q} " SIZE},
    {8, 0, "wait {1us|20us|20us|200us|200us|2ms|rnr_max|rto_max}"},
    {1, 0, "{wait deadline|wait idle/2|wait idle|inspect counters}"},
};

static void write_random_steps(struct generator *g)
{
    g_autoptr(GPtrArray) urn = g_ptr_array_new();

    FOR_EACH (struct step, step, steps) {
        for (unsigned i = 0; i < step->weight && can(g, step->needs); i++)
            g_ptr_array_add(urn, (void *)step->text);
    }
    emit_receiver(g, 2);
    emit_if(g, SRDLAB_CAN_QPS, "create qp as q\ncreate qp rnr_retry=1 as impatient");
    emit(g, "inject send as s\nanswer open\npost send\nawait data as d\nawait data as e");
    for (unsigned i = 0; i < STEPS; i++) {
        begin_case(g);
        emit(g, "%s", (const char *)urn->pdata[random_below(g, urn->len)]);
    }
}

/* Marks arrive on every kind of packet, among duplicates and rejections. */
static void write_random_marks(struct generator *g)
{
    emit_receiver(g, 0);
    emit(g, "stream to=iut count=0 buffers=16\ninject send as s\nopen from=other extensions=0");
    emit(g, "answer open\nanswer data dest_qp=5 marked=1\nanswer data loss=10");
    for (unsigned i = 0; i < STEPS / 8; i++) {
        begin_case(g);
        emit(g, "inject send {||qkey=1|like=s|from=other} ecn={ce|ce|ect0|ect1|not_ect} as s");
        FOR_EACH_ARRIVAL (g, kind)
            emit(g, "inject %s %s ecn={ce|ect0}", kind->type, kind->keys);
        emit(g, "inject send context=s " NEARBY " ecn=ce\npost send dest_qp={5|77}");
        emit(g, "{||wait 100us|inject open ecn=ce|inject send token=7 psn=0 ecn=ce}");
    }
}

#define RANDOM_SETTINGS "ip {4|6}\nmtu {1280|1500|1500|9000}\n" SHORT_TIMERS

const struct sweep random_sweeps[] = {
    {"random/steps", "Random steps of the application and the peers", write_random_steps,
     .settings = RANDOM_SETTINGS},
    {"random/steps-with-delayed-acks", "The same while the receiver holds its ACKs",
     write_random_steps, .settings = RANDOM_SETTINGS " ack_delay={20|200|1000}us"},
    {"random/steps-with-long-timers", "The same with the IUT's own timers",
     .write = write_random_steps},
    {"random/steps-with-ecn", "The same with ECN echo", write_random_steps,
     RANDOM_SETTINGS "\nextensions ecn", .needs = SRDLAB_CAN_ECN},
    {"random/marks", "Packets of every kind arrive with and without congestion marks",
     write_random_marks, "timers ack_delay=50us\nextensions ecn", .needs = SRDLAB_CAN_ECN},
    {0},
};
