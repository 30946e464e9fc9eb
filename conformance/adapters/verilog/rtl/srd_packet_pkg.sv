// The packets of spec/packets.md, and the types that the modules pass to each other.
package srd_packet_pkg;
    typedef logic [63:0] time_t;  // in nanoseconds
    typedef logic [63:0] psn_t;

    localparam time_t US = 1000;
    localparam time_t MS = 1000 * US;
    localparam time_t NEVER = '1;

    localparam logic [7:0] VERSION = 1;
    localparam logic [7:0] OPEN = 1, GRANT = 2, RESET = 3, ACK = 4, SEND = 5;
    localparam logic [7:0] WRITE = 6, READ = 7, RESPONSE = 8, UD = 9;
    localparam logic [15:0] CRC_BYTES = 4, MAX_BODY = 8928;

    // A verdict has the number of the status that it leads to.
    localparam logic [7:0] SUCCESS = 0, TOO_LONG = 6, BAD_RKEY = 7, WAS_RESET = 8, BAD_QP = 9;
    localparam logic [7:0] RNR = 10, TOO_SHORT = 11, BAD_RESPONSE = 12, UNRESPONSIVE = 13;
    localparam logic [7:0] NO_AH = 14, UNREACHABLE = 15, MISMATCH = 18;

    localparam logic [15:0] QP_NUMBER = 1;

    typedef struct packed {
        logic [127:0] ip;  // IPv4 is ::ffff:a.b.c.d
        logic [15:0]  port;
    } address_t;

    typedef struct packed {
        time_t latency, rnr_max, rnr_min, ack_delay, rto_max, idle, deadline;
    } timers_t;

    // These three are bytes 16 to 55 of a header.
    typedef struct packed {
        logic [63:0] nonce;
        logic [7:0]  path, attempt;
        logic [15:0] window;
        logic [31:0] idle_ms;
        psn_t        psn;
        logic [31:0] capabilities;
        logic [15:0] max_packet, ack_delay_us;
        logic [63:0] beyond;
    } opening_t;

    typedef struct packed {
        psn_t        psn;
        logic [7:0]  path, attempt;
        logic [15:0] lag, dest_qp, src_qp;
        logic [31:0] qkey, immediate;
        logic [63:0] address;
        logic [31:0] rkey, extent;
    } data_t;

    typedef struct packed {
        psn_t         psn;
        logic [7:0]   path, attempt, verdict, reserved;
        logic [31:0]  hold_ns;
        psn_t         floor;
        logic [127:0] beyond;
    } ack_t;

    typedef union packed {
        opening_t opening;
        data_t    data;
        ack_t     ack;
    } fields_t;

    typedef struct packed {
        logic [7:0]  version, kind;
        logic [15:0] length;
        logic [7:0]  flags, hlen;
        logic [15:0] service_port;
        logic [63:0] token;
        fields_t     fields;
    } header_t;

    localparam int HEADER_BYTES = $bits(header_t) / 8;

    typedef struct packed {
        logic [15:0] first, last;
        logic [7:0]  verdict;
    } range_t;

    // A packet between the parser or the framer and the rest. Its body is in a RAM.
    typedef struct packed {
        address_t    peer;
        logic [7:0]  kind;
        logic [63:0] token;
        fields_t     fields;
        logic [15:0] body_bytes;
    } packet_t;

    // It is 0 for an unknown type.
    function automatic logic [7:0] hlen_of(logic [7:0] kind);
        case (kind)
            OPEN, GRANT: return 48;
            RESET:       return 16;
            ACK, SEND:   return 40;
            WRITE, READ: return 56;
            RESPONSE:    return 32;
            UD:          return 28;
            default:     return 0;
        endcase
    endfunction

    // The longest packet that needs no IP fragments (SRD-PKT-4), from the top of an IP address.
    function automatic logic [15:0] max_packet_of(logic [95:0] prefix, logic [15:0] mtu);
        return mtu - (prefix == 96'hffff ? 16'd28 : 16'd48);
    endfunction

    function automatic logic [31:0] crc32c_step(logic [31:0] crc, logic [7:0] octet);
        logic [31:0] next = crc ^ 32'(octet);
        for (int i = 0; i < 8; i++) next = (next >> 1) ^ ({32{next[0]}} & 32'h82f63b78);
        return next;
    endfunction
endpackage
