/* Every length, alignment and boundary, with every operation, whole and damaged. */
#include "fragments.h"

#include "protocols/srd/codec/wire.h"

#include <limits.h>
#include <string.h>

enum {
    BATCH = 32, /* lengths in one case */
    /* Every receiver takes a packet with this many bytes of any kind. */
    SURE_SIZE = 1172,
    /* Up to here every length of an RDMA WR is tried: two packets and more at the usual MTU. */
    EVERY_RDMA_LENGTH = 3008,
    ALIGNMENTS = 16,
    SHORT_LENGTHS = 72,
    MOST_PACKETS = 66,
    LARGEST_HEADER = 255,
    /* Bits of the largest offset that is passed, with and without the capability `pattern`. */
    PATTERN_BITS = 25,
    LITERAL_BITS = 24,
};

static void write_sent_messages(struct generator *g)
{
    emit(g, "answer open\nanswer data held=1");
    emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD, "create qp unreliable=1 as u");
    for (unsigned first = 0; first <= WIRE_MAX_BODY; first += BATCH) {
        begin_case(g);
        emit(g, "repeat %d\npost send size=%u+i within=deadline", BATCH, first);
        if (first < SURE_SIZE || first + 2 * BATCH > WIRE_MAX_BODY)
            emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD, "post send qp=u size=%u+i", first);
        emit(g, "end\nexpect drained");
    }
}

static void write_received_messages(struct generator *g)
{
    emit_receiver(g, 0);
    for (unsigned first = 0; first <= WIRE_MAX_BODY; first += BATCH) {
        begin_case(g);
        emit(g, "repeat %d\npost recv size=%u+i\ninject send size=%u+i", BATCH, first, first);
        if (first < SURE_SIZE) {
            emit(g, "post recv size=%u+i\ninject send size=%u+i", first, first + 1);
            emit_if(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD,
                    "post recv qp=u size=%u+i count=2\n"
                    "inject ud dest_qp=u size=%u+i\ninject ud dest_qp=u size=%u+i",
                    first, first, first + 1);
        }
        emit(g, "end");
    }
}

/* Nothing makes the monitor require a datagram's delivery, so these steps do. */
static void write_received_datagrams(struct generator *g)
{
    emit(g, "create qp unreliable=1 as u\nlenient off\nrule SRD-UD-2");
    for (unsigned first = 0; first < SURE_SIZE; first += BATCH) {
        begin_case(g);
        emit(g,
             "repeat %d\npost recv qp=u size=%u+i\ninject ud dest_qp=u size=%u+i %s {|from=other} "
             "as p",
             BATCH, first, first, can(g, SRDLAB_CAN_IMMEDIATE) ? "{|immediate=i}" : "");
        emit(g, "expect received of=p\nend");
        if (!can(g, SRDLAB_CAN_RECEIVES))
            continue;
        emit(g,
             "inject ud dest_qp=u\n" SETTLE "\npost recv qp=u size=%u as short\nexpect no received",
             first);
        emit(g, "inject ud dest_qp=u size=%u\nexpect received wr=short status=too_long", first + 1);
    }
}

static void write_sent_rdma(struct generator *g)
{
    emit(g, "answer open\nanswer data jitter=20us");
    FOR_EACH_OPERATION (g, op) {
        for (unsigned first = 0; op->is_rdma && first < EVERY_RDMA_LENGTH; first += BATCH) {
            begin_case(g);
            emit(g, "repeat %d\npost %s size=%u+i offset=i within=deadline", BATCH, op->post,
                 first);
            emit(g, "end\nexpect drained");
        }
        /* The body of a full WRITE is 16 bytes shorter than a SEND's, and of a RESPONSE 8 longer.
         */
        for (unsigned packets = 3; op->is_rdma && packets <= MOST_PACKETS; packets++) {
            begin_case(g);
            emit(g, "post %s size=%u*max_send%s%u*8\nexpect drained", op->post, packets,
                 strcmp(op->reply, "ack") == 0 ? "-2*" : "+", packets);
        }
        for (unsigned bit = CHAR_BIT; op->is_rdma && bit < 63; bit++) {
            begin_case(g);
            emit(g, "post %s size=%u address=0x%llx-{1..256}", op->post, op->size, POWER(bit));
            if (bit <= 17)
                emit(g, "repeat 3\npost %s size=%llu+i\nend", op->post, POWER(bit) - 1);
            emit(g, "expect drained");
        }
    }
}

/* Writes and reads at that place, which may use `i`, and looks at the bytes around it. */
static void emit_access(struct generator *g, const char *offset, const char *size)
{
    emit_if(g, SRDLAB_CAN_WRITE, "inject write region=r offset=%s size=%s\n" SETTLE, offset, size);
    emit_if(g, SRDLAB_CAN_READ, "inject read region=r offset=%s extent=%s\n" SETTLE, offset, size);
}

static void write_region_edges(struct generator *g, unsigned region_size)
{
    static const char *const sizes[] = {"0", "1", "2", "16", "1024", "r.size", "r.size+1"};

    begin_fresh_case(g, "the edges of a region of %u bytes", region_size);
    emit(g, "connect\ncreate region size=%u as r\nopen", region_size);
    FOR_EACH (const char *, size, sizes) {
        g_autofree char *at_the_end =
            g_strdup_printf("i+r.size-1-%s", g_str_has_suffix(*size, "+1") ? "r.size" : *size);
        g_autofree char *wrapping = g_strdup_printf("i-r.address-%s", *size);

        if (region_size > SURE_SIZE && g_str_has_prefix(*size, "r.size"))
            continue;
        emit(g, "repeat 3");
        emit_access(g, "i-1", *size);
        emit_access(g, at_the_end, *size);
        emit_access(g, wrapping, *size);
        emit(g, "end\ninspect memory region=r");
    }
}

static void write_received_rdma(struct generator *g)
{
    static const unsigned region_sizes[] = {1, 2, 255, 256, 1000, 4095, 4096, 4097, 65535, 65536};

    for (unsigned alignment = 0; has_regions(g) && alignment < ALIGNMENTS; alignment++) {
        g_autofree char *offset = g_strdup_printf("i*%d+%u", 2 * SHORT_LENGTHS, alignment);

        begin_fresh_case(g, "short accesses at the alignment %u", alignment);
        emit(g, "connect\ncreate region size=12000 as r\nopen\nrepeat %d", SHORT_LENGTHS);
        emit_access(g, offset, "i");
        emit(g, "end\ninspect memory region=r");
    }
    /* Every length that all receivers take, and every seventh above. */
    for (unsigned first = SHORT_LENGTHS, step = 1; has_regions(g) && first < WIRE_MAX_BODY;
         first += BATCH * step) {
        step = first < SURE_SIZE ? 1 : 7;
        g_autofree char *size = g_strdup_printf("%u+%u*i", first, step);

        begin_fresh_case(g, "accesses from %u bytes on", first);
        emit(g, "connect\ncreate region size=%u as r\nopen", first + BATCH * (step + 2));
        emit(g, "repeat %d", BATCH);
        emit_access(g, "i", size);
        emit(g, "end\ninspect memory region=r");
    }
    FOR_EACH (unsigned, size, region_sizes) {
        if (has_regions(g))
            write_region_edges(g, *size);
    }
    begin_fresh_case(g, "RDMA where none may be offered");
    emit(g, "connect\nopen\nrepeat 64\ninject write size=i\ninject read extent=i\nend");
}

static unsigned largest_offset_bits(const struct generator *g)
{
    return can(g, SRDLAB_CAN_PATTERN) ? PATTERN_BITS : LITERAL_BITS;
}

/* The first size is within the limit of any adapter. */
static void write_large_transfers(struct generator *g)
{
    emit(g, "answer open\nanswer data held=1");
    FOR_EACH_OPERATION (g, op) {
        const unsigned bits[] = {19, 21, op->needs_receive_wr ? 0 : largest_offset_bits(g)};

        FOR_EACH (unsigned, bit, bits) {
            if (!op->is_rdma || *bit == 0)
                continue;
            begin_case(g);
            emit(g, "post %s size=%llu+{20000..40000}", op->post, POWER(*bit));
            emit(g, "expect drained");
        }
    }
    begin_case(g);
    emit(g, "post send");
}

static void write_troubled_transfers(struct generator *g)
{
    static const char *const troubles[] = {
        "answer data loss=20 duplicate=20 jitter=300us held={0|1}",
        "answer data times={1..150}\nanswer data verdict=bad_rkey times=1\nanswer data loss=20 "
        "jitter=50us",
        "answer data psn=+{0..150} skip=forever\nanswer data psn>+150\nanswer data flags=0 "
        "times=140",
        "answer data times={64..150}\nanswer data after=110ms times=200\nanswer data",
        "answer data flags!=0 verdict=rnr after=110ms times=1\nanswer data",
    };

    FOR_EACH_OPERATION (g, op) {
        FOR_EACH (const char *, trouble, troubles) {
            if (!op->is_rdma)
                continue;
            begin_fresh_case(g, "a %s of hundreds of packets meets trouble", op->stream_op);
            emit(g, "answer open idle_ms=200 window={50|1024}\n%s", *trouble);
            emit(g, "post %s size={380000..420000}\npost send\nwait " PAST_DEADLINE, op->post);
            emit_drain(g);
            emit(g, "inspect counters");
        }
    }
}

static void write_large_region(struct generator *g, unsigned bits)
{
    begin_fresh_case(g, "offsets up to 2^%u", bits);
    emit(g, "connect\ncreate region size=%llu+{2000..4000} as r\nopen", POWER(bits));
    for (unsigned bit = CHAR_BIT; bit <= bits; bit++) {
        g_autofree char *offset = g_strdup_printf("%llu-{1..99}", POWER(bit));
        g_autofree char *beyond = g_strdup_printf("%llu+{100..150}", POWER(bit));

        emit_access(g, offset, "100");
        emit_access(g, beyond, "100");
    }
    emit_access(g, "r.size-100", "100");
    emit_access(g, "r.size-99", "100");
    emit_if(g, SRDLAB_CAN_WRITE | SRDLAB_CAN_IMMEDIATE,
            "post recv count=3\ninject write region=r immediate=1 extent=r.size\n"
            "inject write region=r immediate=2 extent=0x40000000\n"
            "inject write region=r immediate=3 extent=0x40000001");
    emit(g, "inspect memory region=r");
}

static void write_large_regions(struct generator *g)
{
    if (has_regions(g)) {
        write_large_region(g, 19);
        write_large_region(g, 21);
        write_large_region(g, largest_offset_bits(g));
    }
    begin_fresh_case(g, "an ordinary message");
    emit(g, "post recv\nopen\ninject send");
}

/* `packet` has `size` bytes. */
static void emit_damage(struct generator *g, const char *packet, unsigned size)
{
    emit(g, "repeat %u\ninject %s cut=i\ninject %s flip=i bit={0..7}\nend", size, packet, packet);
    emit(g, "repeat 8\ninject %s flip=%u bit=i\ninject %s pad=i+1\nend", packet, size - 1, packet);
    emit(g, "inject %s crc=0\ninject %s crc=0xffffffff\n" SETTLE, packet, packet);
}

static void write_damaged_arrivals(struct generator *g, const struct arrival *kind)
{
    bool has_body = strcmp(kind->size_key, "size") == 0;
    g_autofree char *packet =
        g_strdup_printf("%s %s %s=20", kind->type, kind->keys, kind->size_key);

    begin_fresh_case(g, "a %s is damaged at each byte", kind->type);
    emit_receiver(g, 4);
    emit_damage(g, packet, kind->header_size + (has_body ? 20 : 0) + 4);
    emit(g, "inject %s\ninspect counters", packet);
    emit_inspection(g);
    for (unsigned first = 1; has_body && first < SURE_SIZE; first += 8 * BATCH) {
        begin_fresh_case(g, "the last byte of a %s is damaged, from %u bytes on", kind->type,
                         first);
        emit_receiver(g, 4);
        emit(g, "repeat %d\ninject %s %s size=%u+i flip=%u+i bit={0..7}\nend", 8 * BATCH,
             kind->type, kind->keys, first, kind->header_size + first - 1);
        emit(g, "repeat %d\ninject %s %s size=%d flip=%u+i*%d\nend", BATCH, kind->type, kind->keys,
             WIRE_MAX_BODY - 16, kind->header_size + first % 7, WIRE_MAX_BODY / BATCH);
        emit_inspection(g);
    }
}

static void write_damage(struct generator *g)
{
    FOR_EACH_ARRIVAL (g, kind)
        write_damaged_arrivals(g, kind);
    begin_fresh_case(g, "each other packet is damaged at each byte");
    emit_damage(g, "open", 52);
    emit(g, "post send as w\nawait open as o");
    emit_damage(g, "grant of=o", 52);
    emit(g, "answer open\nawait data wr=w as p");
    emit_damage(g, "ack of=p ranges=p.psn:accepted", 52);
    emit_damage(g, "reset of=p", 20);
    emit(g, "repeat 20\ninject ack of=p size=2*i+1\ninject reset of=p size=i+1");
    emit(g, "inject open size=i+1\nend\ninject ack of=p");
    emit_drain(g);
    if (!can(g, SRDLAB_CAN_READ))
        return;
    begin_fresh_case(g, "a RESPONSE is damaged at each byte, or has the wrong length");
    emit(g, "answer open\npost read size=1000 as w\nawait data wr=w as p");
    emit_damage(g, "response of=p", 1036);
    emit(g, "inject response of=p\nrepeat 40\npost read size=20 as w\nawait data wr=w as p");
    emit(g, "inject response of=p size=i\nend");
    emit_drain(g);
}

static void write_header_lengths(struct generator *g)
{
    for (int extra = 1; extra <= LARGEST_HEADER - 16; extra++) {
        g_autofree char *bytes = g_strnfill(2 * (gsize)extra, 'e');

        begin_fresh_case(g, "headers with %d more bytes", extra);
        emit_receiver(g, 4);
        FOR_EACH_ARRIVAL (g, kind) {
            if (kind->header_size + (unsigned)extra <= LARGEST_HEADER)
                emit(g, "inject %s %s extension=0x%s", kind->type, kind->keys, bytes);
        }
        emit(g, "post send as w\nawait open as o");
        if (48 + extra <= LARGEST_HEADER)
            emit(g, "inject open extension=0x%s\ninject grant of=o extension=0x%s", bytes, bytes);
        emit(g, "answer open\nawait data wr=w as p");
        if (40 + extra <= LARGEST_HEADER) {
            emit(g, "inject ack of=p ranges=p.psn:accepted extension=0x%s", bytes);
            emit_if(g, SRDLAB_CAN_READ,
                    "post read as w\nawait data wr=w as p\ninject response of=p extension=0x%s",
                    bytes);
        }
        emit(g, "post send as w\nawait data wr=w as p\ninject reset of=p extension=0x%s", bytes);
        emit_inspection(g);
    }
}

/* All but the last range repeat earlier verdicts, so a sender needs only one packet in flight. */
static void write_range_counts(struct generator *g)
{
    static const char *const extensions[] = {"", "extension=0xeeeeeeeeeeeeeeee"};

    for (unsigned count = 1; count <= WIRE_MAX_RANGES + 1; count++) {
        g_autoptr(GString) ranges = g_string_new(NULL);

        for (unsigned below = count - 1; below > 0; below--)
            g_string_append_printf(ranges, "p.psn-%u:accepted,", below);
        FOR_EACH (const char *, extension, extensions) {
            begin_case(g);
            emit(g, "post send dest_qp=5 as w\nawait data wr=w as p");
            emit(g, "inject ack of=earlier ranges=%sp.psn:accepted %s", ranges->str, *extension);
            emit(g, SETTLE "\ninject ack of=p");
        }
        begin_case(g);
        emit(g, "post send dest_qp=5 as w\nawait data wr=w as p");
        emit(g,
             "inject ack of=earlier ranges=p.psn-%u..p.psn:accepted\n" SETTLE "\ninject ack of=p",
             count * count / 5);
    }
}

/* As many packets as the sender allows are in flight, and one ACK answers most of them. */
static void write_range_lengths(struct generator *g)
{
    for (unsigned count = 1; count <= WIRE_MAX_RANGES + 1; count += 1 + count / 16) {
        begin_case(g);
        emit(g, "answer off\nanswer open\nforget\nrepeat %u\npost send dest_qp=5\nend", count + 3);
        emit(g, "await data dest_qp=5 attempt=0 as p\nawait data psn=p.psn+%u within=latency+1ms",
             count + 2);
        emit(g, "inject ack of=p ranges=p.psn+2..p.psn+%u:{accepted|accepted|bad_qp}", count + 1);
        emit(g, SETTLE
             "\nanswer data held=1\ninject ack of=p ranges=p.psn+1:accepted\nexpect drained");
    }
}

/* A stream first lets the sender's congestion window grow. */
static void write_ranges(struct generator *g)
{
    emit(g, "answer open\nanswer data dest_qp=77\npost send as w\nawait data wr=w as earlier");
    emit(g, "stream count=1000 depth=256 size=16\nexpect drained");
    write_range_counts(g);
    write_range_lengths(g);
}

const struct sweep length_sweeps[] = {
    {"lengths/sent-messages", "A message of every length is sent", write_sent_messages,
     .settings = "mtu 9000"},
    {"lengths/received-messages",
     "A message of every length just fits its buffer, or just does not", write_received_messages,
     .settings = "mtu 9000"},
    {"lengths/received-datagrams", "An unreliable datagram of every length is delivered",
     write_received_datagrams, .needs = SRDLAB_CAN_QPS | SRDLAB_CAN_UD},
    {"lengths/sent-rdma", "READs and WRITEs of every length, and across every address boundary",
     write_sent_rdma, .needs = SRDLAB_CAN_WRITE},
    {"lengths/received-rdma", "A region is accessed at every length, alignment and edge",
     write_received_rdma, .settings = "mtu 9000"},
    {"lengths/damage", "Each kind of packet is damaged and cut at every byte", write_damage,
     .settings = "mtu 9000"},
    {"lengths/headers", "Each kind of packet has a header of every length",
     .write = write_header_lengths},
    {"lengths/ranges", "An ACK has every number of ranges, and a range every length",
     .write = write_ranges},
    {"lengths/troubled-transfers",
     "A long READ or WRITE meets loss, rejection and a retired context", write_troubled_transfers,
     .needs = SRDLAB_CAN_WRITE},
    {"lengths/large-transfers", "A READ or WRITE is long enough to wrap an offset",
     write_large_transfers, "mtu 9000", .is_whole = true},
    {"lengths/large-regions", "A region is large enough to wrap an offset", write_large_regions,
     .is_whole = true},
    {0},
};
