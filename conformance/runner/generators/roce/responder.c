/* Sweeps of a RoCE responder. The monitor knows what each request has to draw. */
#include "fragments.h"

#include <inttypes.h>

enum {
    REGION_SIZE = 16384,
    WRITE_PACKET = 12 + 16 + 4 + 4, /* a BTH, a RETH, one word and the ICRC */
    CONGESTION_BYTE = 4,
    RNR_CODES = 32,
};

/* A valid series of requests, with the PSNs that each uses. */
static const struct request {
    const char *text;
    unsigned psns;
} series[] = {
    {"write region=r data=\"first\"", 1},
    {"read region=r offset=8192 length=2500", 3},
    {"send part=first ack_request=1", 1},
    {"send part=last size=5 immediate=1", 1},
    {"atomic region=r offset=64", 1},
    {"write part=first region=r offset=1024 length=2049", 1},
    {"write part=middle", 1},
    {"write part=last size=1", 1},
    {"read region=r offset=12000", 1},
    {"write region=r data=\"second\" immediate=2", 1},
};

enum {
    SERIES_LENGTH = G_N_ELEMENTS(series),
};

static void emit_region(struct generator *g)
{
    emit(g, "create region size=%d as r", REGION_SIZE);
}

/* So that the request has been answered before the case goes on. */
static void emit_pause(struct generator *g)
{
    emit(g, "wait latency+1us");
}

static void emit_request(struct generator *g, unsigned index)
{
    unsigned psn = 0;

    for (unsigned i = 0; i < index; i++)
        psn += series[i].psns;
    emit(g, "inject %s psn=+%u", series[index].text, psn);
}

static void emit_series(struct generator *g, unsigned from, unsigned to)
{
    for (unsigned i = from; i < to; i++)
        emit_request(g, i);
}

static void emit_message(struct generator *g, const char *operation, const char *reth, unsigned mtu,
                         unsigned length)
{
    for (unsigned offset = 0; offset == 0 || offset < length; offset += mtu) {
        static const char *const parts[] = {"middle", "first", "last", "only"};

        emit(g, "inject %s part=%s size=%u%s as p", operation,
             parts[(offset == 0) + 2 * (offset + mtu >= length)], MIN(length - offset, mtu),
             offset == 0 ? reth : "");
    }
}

static void inject_length(struct generator *g, unsigned mtu, unsigned length)
{
    g_autofree char *reth =
        g_strdup_printf(" region=r offset=%u length=%u", random_below(g, 8), length);

    begin_connection(g, "path_mtu=%u", mtu);
    emit(g, "rule ROCE-RSP-14\npost recv size=%u", length);
    emit_message(g, "send", "", mtu, length);
    emit(g, "expect received size=%u", length);
    emit_message(g, "write", reth, mtu, length);
    emit(g, "expect verdict of=p is=accepted\ninject read%s\nexpect response part>=last", reth);
}

static void write_lengths(struct generator *g)
{
    emit_region(g);
    for_each_length(g, inject_length);
    begin_ending(g);
    emit_verdicts(g);
}

static void write_icrc_bits(struct generator *g)
{
    emit_region(g);
    for (unsigned byte = 0; byte < WRITE_PACKET; byte++) {
        if (byte == CONGESTION_BYTE)
            continue;
        begin_connection(g, "%s", "");
        emit(g,
             "rule ROCE-FMT-3\nrepeat 8\ninject write psn=+0 region=r size=4 flip=%u bit=i\nexpect "
             "nothing\nend",
             byte);
        emit(g, "inject write psn=+0 region=r size=4 as p\nexpect verdict of=p "
                "is=accepted\ninspect memory region=r");
    }
}

static void write_free_bits(struct generator *g)
{
    static const char *const changes[] = {"solicited=1", "migrated=0", "pkey=0x7fff",
                                          "port=1",      "port=4791",  "port=65535",
                                          "ecn=ect0",    "ecn=ect1",   "ecn=ce"};

    FOR_EACH (const char *, change, changes) {
        begin_connection(g, "%s", "");
        emit(g, "rule ROCE-RSP-14\npost recv\ninject send %s as p\nexpect received of=p", *change);
    }
    for (unsigned bit = 0; bit < CHAR_BIT; bit++) {
        begin_connection(g, "%s", "");
        emit(g, "rule ROCE-FMT-2\npost recv\ninject send flip=%d bit=%u as p\nexpect received of=p",
             CONGESTION_BYTE, bit);
    }
}

static void write_opcode_pairs(struct generator *g)
{
    static const char *const befores[] = {"",
                                          "inject send part=first",
                                          "inject write part=first region=r length=2048",
                                          "inject write part=first region=r length=4096",
                                          "inject read region=r",
                                          "inject atomic region=r"};
    static const char *const afters[] = {
        "send part=first",
        "send part=middle",
        "send part=last",
        "send part=last immediate=1",
        "send",
        "send immediate=1",
        "write part=first region=r",
        "write region=r",
        "write region=r immediate=1",
        "read region=r",
        "atomic region=r",
        "atomic region=r compare=1",
    };

    emit_region(g);
    FOR_EACH (const char *, before, befores) {
        FOR_EACH (const char *, after, afters) {
            begin_connection(g, "%s", "");
            emit(g, "post recv count=2\n%s\ninject %s ack_request=1", *before, *after);
            emit_verdicts(g);
        }
    }
}

static void write_payload_sizes(struct generator *g)
{
    static const char *const parts[] = {"first", "middle",          "last", "last immediate=1",
                                        "only",  "only immediate=1"};
    static const unsigned sizes[] = {0, 1, 4, 512, 1020, 1023, 1024, 1025, 1028, 1400};

    emit_region(g);
    FOR_EACH (const char *, part, parts) {
        FOR_EACH (unsigned, size, sizes) {
            begin_connection(g, "%s", "");
            emit(g, "post recv\n%s",
                 **part == 'm' || **part == 'l' ? "inject send part=first" : "");
            emit(g, "inject send part=%s size=%u ack_request=1", *part, *size);
            emit_verdicts(g);
        }
    }
}

static void write_write_lengths(struct generator *g)
{
    static const unsigned sizes[] = {1, 4, 5, 1023, 1024};
    static const unsigned lengths[] = {1, 3, 4, 5, 1023, 1024, 1025, 2048};

    emit_region(g);
    FOR_EACH (unsigned, size, sizes) {
        FOR_EACH (unsigned, length, lengths) {
            begin_connection(g, "%s", "");
            emit(g, "inject write region=r size=%u length=%u", *size, *length);
            emit_verdicts(g);
            begin_connection(g, "%s", "");
            emit(g, "inject write part=first region=r length=%u\ninject write part=last size=%u",
                 USUAL_PATH_MTU + *length, *size);
            emit_verdicts(g);
        }
    }
}

static void write_ranges(struct generator *g)
{
    static const char *const operations[] = {"write size=8", "read length=8", "atomic"};
    static const int64_t offsets[] = {-8, -1, 0,   1,         7,         8,        88,
                                      89, 96, 104, 1LL << 31, 1LL << 32, 1LL << 62};

    FOR_EACH (const char *, operation, operations) {
        FOR_EACH (int64_t, offset, offsets) {
            begin_connection(g, "%s", "");
            emit(g, "create region size=96 as r\ninject %s rkey=r.rkey address=r.address%+" PRId64,
                 *operation, *offset);
            emit_verdicts(g);
            emit(g, "destroy r");
        }
    }
    for (unsigned bit = 7; bit < 32; bit++) {
        begin_connection(g, "%s", "");
        emit(g, "create region size=96 as r\ninject read region=r length=%llu", POWER(bit));
        emit_verdicts(g);
        emit(g, "destroy r");
    }
}

static void write_key_bits(struct generator *g)
{
    const unsigned key_at = (12 + 8) * CHAR_BIT;

    emit_region(g);
    for (unsigned bit = 0; bit < 32; bit++) {
        begin_connection(g, "%s", "");
        emit(g,
             "rule ROCE-RSP-10\ninject {write|read|atomic} region=r invert=%u as p\nexpect verdict "
             "of=p is=remote_access\nexpect memory region=r",
             key_at + bit);
    }
}

static void write_distances(struct generator *g)
{
    emit_region(g);
    for (unsigned bit = 0; bit < 23; bit++) {
        begin_connection(g, "%s", "");
        emit(g, "inject write region=r\ninject write psn=+0-%llu region=r offset=100",
             POWER(bit) - 1);
        emit_verdicts(g);
        emit(g, "inject write psn=+1+%llu region=r offset=200", POWER(bit));
        emit_verdicts(g);
    }
}

static void write_duplicates(struct generator *g)
{
    emit_region(g);
    for (unsigned point = 1; point <= SERIES_LENGTH; point++) {
        for (unsigned earlier = 0; earlier < point; earlier++) {
            begin_connection(g, "%s", "");
            emit(g, "post recv count=3");
            emit_series(g, 0, point);
            emit_pause(g);
            emit_request(g, earlier);
            emit_pause(g);
            emit_series(g, point, SERIES_LENGTH);
            emit_verdicts(g);
        }
    }
}

static void write_wrapping_reads(struct generator *g)
{
    enum {
        PACKETS = 4
    };

    emit_region(g);
    for (unsigned edge = ROCE_PSNS / 2; edge <= ROCE_PSNS; edge *= 2) {
        for (unsigned before = 0; before <= PACKETS; before++) {
            begin_connection(g, "receive_psn=%u", (edge - before) % ROCE_PSNS);
            emit(g, "rule ROCE-RSP-4");
            for (unsigned psn = 0; psn < PACKETS; psn++)
                emit(g,
                     "inject read psn=+%u region=r offset=%u length=%u\nexpect response part>=last",
                     psn, psn * USUAL_PATH_MTU, (PACKETS - psn) * USUAL_PATH_MTU);
        }
    }
}

static void write_deregistrations(struct generator *g)
{
    static const char *const rests[] = {"part=middle", "part=last", "part=last immediate=1"};

    for (unsigned before = 1; before <= 3; before++) {
        FOR_EACH (const char *, rest, rests) {
            begin_connection(g, "%s", "");
            emit(g, "rule ROCE-RSP-10\npost recv\ncreate region size=%d as r", REGION_SIZE);
            emit(g, "inject write part=first region=r length=%u ack_request=1 as p",
                 (before + 1 + (rest == rests)) * USUAL_PATH_MTU);
            for (unsigned i = 1; i < before; i++)
                emit(g, "inject write part=middle ack_request=1 as p");
            emit(g, "expect verdict of=p is=accepted\ndestroy r");
            emit(g, "inject write %s size=%d ack_request=1 as p", *rest, USUAL_PATH_MTU);
            emit(g, "expect verdict of=p is=remote_access");
        }
    }
}

/* The word is 0 at the start of each case. */
static void write_values(struct generator *g)
{
    for (unsigned bit = 0; bit < 64; bit++) {
        begin_connection(g, "%s", "");
        emit(g, "rule ROCE-RSP-14\ncreate region data=0x0000000000000000 as r\npost recv count=2");
        emit(g, "inject send immediate=%llu\ninject write size=0 immediate=%llu", POWER(bit) >> 32,
             POWER(bit) >> 32);
        emit(g,
             "inject atomic region=r operand=1 compare=%llu\ninject atomic region=r operand=%llu",
             POWER(bit), POWER(bit) - 1);
        emit(g, "inject atomic region=r\ninject atomic region=r operand=3 compare=%llu as p",
             POWER(bit));
        emit(g, "expect atomic_ack like=p\ninspect memory region=r\ndestroy r");
    }
}

static void write_rnr_timers(struct generator *g)
{
    for (unsigned code = 0; code < RNR_CODES; code++) {
        begin_connection(g, "min_rnr_timer=%u", code);
        emit(g, "rule ROCE-RSP-8\ninject send as p\nexpect ack like=p verdict=rnr code=%u", code);
    }
}

const struct sweep roce_responder_sweeps[] = {
    ROCE_SWEEP("received-lengths",
               "The IUT gets messages of every length near a multiple of every MTU", write_lengths,
               LARGEST_MTU, CAN_RDMA),
    ROCE_SWEEP("icrc-bits", "Every bit that the ICRC covers is damaged in turn", write_icrc_bits,
               NULL, SRDLAB_CAN_WRITE),
    ROCE_SWEEP("free-bits", "Everything that a network or a peer may vary is varied in turn",
               write_free_bits),
    ROCE_SWEEP("opcode-pairs", "Every kind of request follows every state of a message",
               write_opcode_pairs, NULL, CAN_ALL),
    ROCE_SWEEP("payload-sizes", "Every part of a SEND has sizes around 0 and the MTU",
               write_payload_sizes, NULL, SRDLAB_CAN_WRITE),
    ROCE_SWEEP("write-lengths",
               "A WRITE's payload and its RETH have every pair of lengths from a list",
               write_write_lengths, NULL, SRDLAB_CAN_WRITE),
    ROCE_SWEEP("ranges",
               "Each RDMA operation is tried around both ends of a region, and far from it",
               write_ranges, NULL, CAN_ALL),
    ROCE_SWEEP("key-bits", "Every bit of a remote key is wrong in turn", write_key_bits, NULL,
               CAN_ALL),
    ROCE_SWEEP("psn-distances", "Requests are behind and ahead by every power of two",
               write_distances, NULL, SRDLAB_CAN_WRITE),
    ROCE_SWEEP("duplicates", "Every request of a mixed series comes again at every later point",
               write_duplicates, NULL, CAN_ALL),
    ROCE_SWEEP("received-values",
               "Each bit is set in turn in the immediate values and the atomics' operands",
               write_values, NULL, CAN_ALL),
    ROCE_SWEEP("rnr-timers", "The IUT sends an RNR NAK with every min_rnr_timer", write_rnr_timers),
    ROCE_SWEEP("wrapping-reads", "Each rest of a READ that passes 2^23 or 2^24 is asked for again",
               write_wrapping_reads, NULL, SRDLAB_CAN_READ),
    ROCE_SWEEP("deregistrations", "The region is deregistered before each later packet of a WRITE",
               write_deregistrations, NULL, CAN_ALL),
    {0},
};
