/* Every bit of every header, identifier and address matters. */
#include "fragments.h"

#include "common/address.h"

#include <limits.h>

/* The key that inverts one bit of a packet. It takes twice the byte's offset, 0, and the mask. */
#define XOR "xor=0x%.*d%02x"

enum {
    HANDSHAKE_SIZE = 48,
    PORT_BITS = 16,
    QP_BITS = 16,
    KEY_BITS = 32,
    ADDRESS_BITS = 63,
    IPV4_OFFSET = 12, /* of an IPv4 address among the bytes of a struct srdlab_address */
};

static void write_arrival_bits(struct generator *g, const struct arrival *kind, int byte)
{
    begin_fresh_case(g, "each bit of byte %d of a %s", byte, kind->type);
    emit_receiver(g, 2 * CHAR_BIT + 1);
    emit(g, "inject send");
    for (unsigned mask = 1; mask <= UINT8_MAX; mask *= 2) {
        emit(g, "inject %s %s " XOR "\n" SETTLE, kind->type, kind->keys, 2 * byte, 0, mask);
        emit(g, "inject %s %s", kind->type, kind->keys);
    }
    emit_inspection(g);
}

static void write_receiver_bits(struct generator *g)
{
    FOR_EACH_ARRIVAL (g, kind) {
        for (int byte = 0; byte < (int)kind->header_size; byte++)
            write_arrival_bits(g, kind, byte);
    }
    for (int byte = 0; byte < HANDSHAKE_SIZE; byte++) {
        begin_fresh_case(g, "each bit of byte %d of an OPEN", byte);
        emit(g, "post recv\ninject open as o");
        for (unsigned mask = 1; mask <= UINT8_MAX; mask *= 2)
            emit(g, "inject open copy=o " XOR, 2 * byte, 0, mask);
        emit(g, "open nonce=o.nonce\ninject send");
    }
}

static void write_reply_bits(struct generator *g)
{
    static const struct reply {
        const char *op;
        const char *altered;
        const char *proper;
        int size;
        uint64_t needs;
    } replies[] = {
        {"send", "ack of=p", "ack of=p", 40, 0},
        {"send", "ack of=earlier ranges=p.psn:accepted", "ack of=p", 48, 0},
        {"send", "reset of=p", "ack of=p", 16, 0},
        {"read", "response of=p", "response of=p", 32, SRDLAB_CAN_READ},
    };

    FOR_EACH (struct reply, reply, replies) {
        for (int byte = 0; can(g, reply->needs) && byte < reply->size; byte++) {
            begin_fresh_case(g, "each bit of byte %d of the %s", byte, reply->altered);
            emit(g, "answer open\npost send as w\nawait data wr=w as earlier");
            emit(g, "inject ack of=earlier");
            for (unsigned mask = 1; mask <= UINT8_MAX; mask *= 2) {
                emit(g, "post %s as w\nawait data wr=w as p", reply->op);
                emit(g, "inject %s " XOR "\n" SETTLE, reply->altered, 2 * byte, 0, mask);
                emit(g, "inject %s", reply->proper);
            }
        }
    }
}

static void write_grant_bits(struct generator *g)
{
    for (int byte = 0; byte < HANDSHAKE_SIZE; byte++) {
        for (unsigned mask = 1; mask <= UINT8_MAX; mask *= 2) {
            begin_fresh_case(g, "a bit of byte %d of a GRANT", byte);
            emit(g, "answer data\npost send\nawait open as o");
            emit(g, "inject grant of=o " XOR "\n" SETTLE, 2 * byte, 0, mask);
            emit(g, "inject grant of=o\npost send");
            emit_drain(g);
        }
    }
}

static void write_sender_bits(struct generator *g)
{
    write_reply_bits(g);
    write_grant_bits(g);
}

/* That host's address differs from the peer's in one bit. */
static void write_neighbour(struct generator *g, unsigned host)
{
    begin_fresh_case(g, "h%u is not the peer", host);
    emit_receiver(g, 4);
    emit(g, "inject send from=h%u context=c\nopen from=h%u nonce=c.nonce", host, host);
    emit(g, "inject send from=h%u\ninject write from=h%u size=0", host, host);
    emit(g, "connect to=h%u\ninject write from=h%u size=0", host, host);
    emit(g, "inject send from=h%u\ninject send\n" SETTLE, host);
    emit(g, "post send as w\nawait open to=peer as o\ninject grant of=o from=h%u\n" SETTLE, host);
    emit(g, "inject grant of=o token=5 psn=1000\nawait data wr=w as p");
    emit(g, "inject ack of=p from=h%u\ninject reset of=p from=h%u\n" SETTLE, host, host);
    emit(g, "answer open to=h%u token=5 psn=1000\npost send to=h%u as v", host, host);
    emit(g, "await data wr=v as q\ninject ack of=q\n" SETTLE);
    emit_if(g, SRDLAB_CAN_AHS, "disconnect to=h%u", host);
    emit(g, "inject ack of=p\ninject write size=0");
    emit_drain(g);
}

static void write_address_bits(struct generator *g, const char *text, unsigned first_byte)
{
    struct srdlab_address peer;
    unsigned hosts = 0;

    address_parse(text, &peer);
    emit(g, "host peer %s", text);
    for (unsigned bit = first_byte * CHAR_BIT; bit < sizeof peer.ip * CHAR_BIT + PORT_BITS; bit++) {
        struct srdlab_address address = peer;

        if (bit < sizeof peer.ip * CHAR_BIT)
            address.ip[bit / CHAR_BIT] ^= (uint8_t)(1U << bit % CHAR_BIT);
        else
            address.port ^= (uint16_t)(1U << bit % PORT_BITS);
        emit(g, "host h%u %s", hosts++, address_show(&address).text);
    }
    for (unsigned host = 0; host < hosts; host++)
        write_neighbour(g, host);
}

static void write_ipv4_bits(struct generator *g)
{
    write_address_bits(g, "10.77.93.166:23205", IPV4_OFFSET);
}

static void write_ipv6_bits(struct generator *g)
{
    write_address_bits(g, "[2001:db8:5a3c:96e1:c3a5:7b19:4d82:e6f0]:23205", 0);
}

/* Each value with one bit set, and each with one bit clear. */
static void write_field_bits(struct generator *g, const char *post, const char *key, unsigned bits)
{
    for (unsigned bit = 0; bit < bits; bit++) {
        begin_case(g);
        emit(g, "post %s %s=0x%llx", post, key, POWER(bit));
        emit(g, "post %s %s=0x%llx\nexpect drained", post, key, POWER(bits) - 1 - POWER(bit));
    }
    begin_case(g);
    emit(g, "post %s %s=0\npost %s %s=0x%llx", post, key, post, key, POWER(bits) - 1);
}

static void write_wr_bits(struct generator *g)
{
    emit(g, "answer open\nanswer data");
    FOR_EACH_OPERATION (g, op) {
        write_field_bits(g, op->post, "dest_qp", QP_BITS);
        write_field_bits(g, op->post, "qkey", KEY_BITS);
        if (op->is_rdma) {
            write_field_bits(g, op->post, "rkey", KEY_BITS);
            write_field_bits(g, op->post, "address", ADDRESS_BITS);
        }
    }
    if (can(g, SRDLAB_CAN_IMMEDIATE))
        write_field_bits(g, "send", "immediate", KEY_BITS);
    if (can(g, SRDLAB_CAN_IMMEDIATE | SRDLAB_CAN_WRITE))
        write_field_bits(g, "write", "immediate", KEY_BITS);
    if (!can(g, SRDLAB_CAN_QPS | SRDLAB_CAN_UD))
        return;
    g->text = g->draft->setup;
    emit(g, "create qp unreliable=1 as u");
    write_field_bits(g, "send qp=u", "dest_qp", QP_BITS);
    write_field_bits(g, "send qp=u", "qkey", KEY_BITS);
    if (can(g, SRDLAB_CAN_IMMEDIATE))
        write_field_bits(g, "send qp=u", "immediate", KEY_BITS);
}

static void write_qp(struct generator *g, unsigned long long number, unsigned long long qkey)
{
    begin_case(g);
    emit(g, "create qp number=%llu qkey=0x%llx as q\npost recv qp=q count=2", number, qkey);
    emit(g, "post send qp=q\ninject send dest_qp=q qkey=q.qkey src_qp=%llu", number);
    emit(g, "inject send dest_qp=q\ninject send dest_qp=q qkey=0\ninject send qkey=q.qkey");
    emit(g, "expect drained\n" SETTLE "\ndestroy q\ninject send dest_qp=q qkey=q.qkey");
}

static void write_qp_bits(struct generator *g)
{
    emit(g, "answer open\nanswer data\npost recv count=4\nopen");
    for (unsigned bit = 0; bit < KEY_BITS; bit++) {
        write_qp(g, POWER(bit % QP_BITS), POWER(bit));
        write_qp(g, UINT16_MAX - POWER(bit % QP_BITS), UINT32_MAX - POWER(bit));
    }
    write_qp(g, 0, 0);
    write_qp(g, UINT16_MAX, UINT32_MAX);
}

static void write_other_destination(struct generator *g, const char *to, unsigned long long qp)
{
    begin_fresh_case(g, "QP %llu of %s is not the QP that refuses", qp, to);
    emit(g, "answer open\nanswer data to=peer dest_qp=0x5a5a verdict=rnr\nanswer data");
    emit(g, "post send dest_qp=0x5a5a\nwait 4*rnr_max\nrepeat 8");
    emit(g, "lenient off\nrule SRD-RNR-5\npost send to=%s dest_qp=%llu as w", to, qp);
    emit(g, "expect completion wr=w within=deadline+4*rto_max\nlenient on\nend");
    emit_drain(g);
}

static void write_destination_bits(struct generator *g)
{
    const unsigned refusing = 0x5a5a;

    for (unsigned bit = 0; bit < QP_BITS; bit++)
        write_other_destination(g, "peer", refusing ^ POWER(bit));
    write_other_destination(g, "other", refusing);
    write_other_destination(g, "sibling", refusing);
}

const struct sweep identifier_sweeps[] = {
    {"identifiers/receiver-ipv4", "Each header bit of each packet that a receiver gets is inverted",
     .write = write_receiver_bits},
    {"identifiers/receiver-ipv6", "The same over IPv6", write_receiver_bits, .settings = "ip 6",
     .prefers_ecn = true},
    {"identifiers/sender-ipv4", "Each header bit of each reply that a sender gets is inverted",
     .write = write_sender_bits},
    {"identifiers/sender-ipv6", "The same over IPv6", write_sender_bits, .settings = "ip 6",
     .prefers_ecn = true},
    {"identifiers/addresses-ipv4", "Hosts whose addresses differ in one bit are told apart",
     .write = write_ipv4_bits},
    {"identifiers/addresses-ipv6", "The same over IPv6", write_ipv6_bits, .settings = "ip 6"},
    {"identifiers/work-requests", "Each bit of each field of a WR reaches the wire",
     .write = write_wr_bits},
    {"identifiers/qps", "Each bit of a QP's number and Q_Key counts", write_qp_bits,
     .needs = SRDLAB_CAN_QPS},
    {"identifiers/rnr-destinations", "An RNR holds up no QP whose number differs in one bit",
     .write = write_destination_bits},
    {0},
};
