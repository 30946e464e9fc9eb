/* Encodes and decodes the packets of spec/packets.md, whose names the fields have. */
#ifndef SRD_CODEC_PACKET_H
#define SRD_CODEC_PACKET_H

#include <srd/srd.h>

enum srd_type {
    SRD_TYPE_OPEN = 1, /* Asks a receiver for a context. */
    SRD_TYPE_GRANT,    /* Answers an OPEN with the context's token and limits. */
    SRD_TYPE_RESET,    /* Says that the receiver does not know a token. */
    SRD_TYPE_ACK,      /* Carries the verdicts on SENDs and WRITEs. */
    SRD_TYPE_SEND,     /* A whole message. */
    SRD_TYPE_WRITE,    /* One segment of an RDMA WRITE. */
    SRD_TYPE_READ,     /* Asks for one segment of an RDMA READ. */
    SRD_TYPE_RESPONSE, /* Answers a READ. */
    SRD_TYPE_UD,       /* An unreliable datagram. */
    /* The rest are those of spec/stateless.md. */
    SRD_TYPE_STATELESS_WRITE = 17,
    SRD_TYPE_STATELESS_READ,
    SRD_TYPE_STATELESS_REPLY, /* Answers either of those. */
    SRD_TYPE_PROBE,           /* Asks for the responder's clock. */
    SRD_TYPE_CLOCK,           /* Answers a PROBE. */
};

enum {
    SRD_FLAG_IMMEDIATE = 1,   /* The packet has immediate data. */
    SRD_FLAG_UNSOLICITED = 2, /* A WRITE's immediate data uses no receive WR. */
    SRD_FLAG_MARKED = 4,      /* ECN echo: the reply's trigger arrived with CE. */
    SRD_FLAG_COUNTED = 8,     /* ECN echo: the ACK's header has ce_count. */
    SRD_CAN_READ = 1,         /* This and the next are the capabilities in a GRANT. */
    SRD_CAN_WRITE = 2,
    SRD_EXTENSIONS_SHIFT = 16, /* The upper half of a GRANT's capabilities are its extensions. */
    SRD_ACCEPTED = 0,          /* The other verdicts are values of enum srd_status. */
    SRD_EXPIRED = 19,          /* But for this one, on a copy that came after its lease. */
    SRD_MAX_RANGES = 64,       /* In one ACK. */
    SRD_RANGE_SIZE = 8,        /* In bytes. */
};

/* The first check that a datagram fails, in the order in which they are made. */
enum srd_malformed {
    SRD_WELL_FORMED,
    SRD_MALFORMED_SHORT,
    SRD_MALFORMED_VERSION,
    SRD_MALFORMED_LENGTH,
    SRD_MALFORMED_CRC,
    SRD_MALFORMED_TYPE,
    SRD_MALFORMED_HLEN,
    SRD_MALFORMED_BODY,
    SRD_MALFORMED_FIELD,
    SRD_MALFORMED_RANGE,
};

/* A packet of any type, in host byte order. Fields that its type lacks or reserves are zero. */
struct srd_packet {
    enum srd_type type;  /* Decides which of the other fields apply. */
    uint8_t flags;       /* SRD_FLAG_ bits. */
    uint8_t path;        /* The sender's label for the path it took. A reply echoes it. */
    uint8_t attempt;     /* 0 in a first transmission, then 1 and so on. A reply echoes it. */
    uint8_t verdict;     /* ACK, RESPONSE: the verdict on `psn`. */
    uint8_t ecn;         /* The IP header's codepoint, which the codec neither reads nor writes. */
    bool is_stateless;   /* OPEN, GRANT: it has that extension's bit and its longer header. */
    uint16_t extensions; /* OPEN: the SRD_EXTENSION_ bits that it asks for. */
    uint16_t service_port; /* The UDP port on which the packet's source listens. */
    uint16_t dest_qp;      /* The QP that a data or UD packet is for. */
    uint16_t src_qp;       /* The QP that sent it. */
    uint16_t window;       /* GRANT: how many PSNs from the floor the receiver takes. */
    uint16_t max_packet;   /* GRANT: the largest UDP payload that the receiver takes. */
    uint16_t ack_delay_us; /* GRANT: the longest that the receiver holds an ACK back. */
    uint32_t idle_ms;      /* GRANT: how long the receiver keeps an unused context. */
    uint32_t capabilities; /* GRANT: SRD_CAN_ bits, and the extensions that it grants. */
    uint32_t qkey;         /* Must equal the destination QP's Q_Key. */
    uint32_t immediate;    /* A value for the receiver's completion. */
    uint32_t rkey;         /* WRITE, READ: the key of the remote memory region. */
    uint32_t extent;       /* READ: the bytes wanted. WRITE with immediate data: the WR's length. */
    uint32_t hold_ns;      /* ACK, RESPONSE: how long ago the packet that it answers arrived. */
    uint32_t ce_count;     /* ACK with SRD_FLAG_COUNTED: the context's marked packets so far. */
    uint64_t token;        /* Names the context. The receiver chose it. */
    uint64_t nonce;        /* OPEN, GRANT: names the opening. The sender chose it. */
    uint64_t psn;     /* A data packet's own, the one that a reply answers, or a GRANT's first. */
    uint64_t floor;   /* Data: the sender's, sent as the lag behind `psn`. ACK: the receiver's. */
    uint64_t address; /* WRITE, READ: where the segment lies in remote memory. */
    uint64_t cookie;  /* In a stateless context: shows that the requester is at its address. */
    union {
        uint64_t clock;   /* From a stateless responder: its time. */
        uint64_t expires; /* STATELESS_WRITE: the clock at which it may no longer be placed. */
    };
    const uint8_t *body; /* The payload, or an ACK's ranges. Only decoding sets it. */
    size_t body_size;    /* In bytes. */
};

/* Consecutive PSNs with one verdict. It is like a SACK block (RFC 2018), but can also reject. */
struct srd_range {
    uint16_t first;  /* As an offset from the ACK's floor. */
    uint16_t last;   /* Likewise, and inclusive. */
    uint8_t verdict; /* SRD_ACCEPTED, or the reason for rejection. */
};

/* Takes any bytes. The packet's body points into the datagram. */
enum srd_malformed srd_packet_decode(const uint8_t *datagram, size_t size,
                                     struct srd_packet *packet);

/* Returns where the body of a packet of that type goes, so that it can be built in place. For
 * an ACK, use srd_packet_hlen. */
uint8_t *srd_packet_body(enum srd_type type, uint8_t *datagram);

/* Returns the length of the header. Only an extension makes it more than its type's. */
uint8_t srd_packet_hlen(const struct srd_packet *packet);

/* Puts the header and CRC around the body_size bytes at srd_packet_hlen. Returns the length. */
size_t srd_packet_encode(const struct srd_packet *packet, uint8_t *datagram);

/* Returns the largest body of that type in a packet of at most `max_packet` bytes. */
uint32_t srd_packet_max_body(enum srd_type type, uint32_t max_packet);

/* These read and write the range with that index in an ACK's body. */
struct srd_range srd_range_read(const uint8_t *body, size_t index);
void srd_range_write(uint8_t *body, size_t index, struct srd_range range);

#endif
