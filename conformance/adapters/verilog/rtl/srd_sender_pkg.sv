// The sender's tables, and what the specification leaves to it: paths and timeouts.
package srd_sender_pkg;
    import srd_packet_pkg::*;

    // This many WRs can be pending, which is also the only congestion control. A WR needs one
    // context at a time, so the same number of contexts is always enough.
    localparam int SLOTS = 16;
    localparam int AHS = 64;
    localparam int PATHS = 64;
    localparam int BUFFER_BYTES = SLOTS * MAX_BODY;

    typedef logic [$clog2(SLOTS)-1:0] slot_t;
    typedef logic [$clog2(AHS)-1:0] ah_t;
    typedef logic [$clog2(PATHS)-1:0] path_t;
    typedef logic [$clog2(BUFFER_BYTES)-1:0] buffer_address_t;

    typedef enum logic [2:0] {
        WR_FREE,
        WR_UNBOUND,  // it has no context: it is new, lost its context, or waits after an RNR
        WR_WAITING,  // for its context to open, or to have room
        WR_SENT,     // it has an unresolved PSN
        WR_DONE      // it has a status
    } wr_state_t;

    typedef struct packed {
        logic [63:0] id;
        logic [63:0] ticket;  // of the WRs that can go on, the one with the lowest does
        psn_t        psn;
        time_t       first_sent, last_sent;
        time_t       due;     // its retransmission, or its retry after an RNR
        logic [31:0] qkey, transmissions;
        logic [15:0] dest_qp, length;
        logic [7:0]  status;
        ah_t         ah;
        path_t       path;
        slot_t       ctx;
    } wr_t;

    // For each path, how many packets in a row it has lost, up to FAILING.
    typedef logic [PATHS-1:0][2:0] losses_t;
    localparam logic [2:0] FAILING = 7;

    // The paths are taken in turn, but for those that are failing (SRD-PATH-6). Every 16th packet
    // is a probe, which goes round all of the paths and so finds one that has healed (SRD-PATH-7).
    typedef struct packed {
        path_t      last, probe;
        logic [3:0] since_probe;
    } cursor_t;

    typedef enum logic [1:0] {
        CTX_FREE,
        CTX_OPENING,
        CTX_ACTIVE,
        CTX_RETIRED
    } context_state_t;

    typedef struct packed {
        logic [63:0]      token;  // the nonce, until there is a GRANT
        psn_t             first_psn, next_psn;
        time_t            opened;         // the first OPEN of any nonce
        time_t            nonce_chosen;   // the first OPEN of this nonce
        time_t            last_sent;
        time_t            last_answered;  // when the latest answered packet was sent, or before
        time_t            silent_since;   // the first transmission after the latest reply
        time_t            half_idle, ack_delay, smoothed_rtt;
        losses_t          losses;
        logic [31:0]      opens;
        logic [15:0]      window, max_packet;
        address_t         peer;
        cursor_t          cursor;
    } context_t;

    typedef enum logic [3:0] {
        DO_NOTHING,
        DO_COMPLETE,
        DO_BIND,
        DO_OPEN,
        DO_FAIL_OPENING,
        DO_RETIRE,
        DO_REFUSE,
        DO_SEND,
        DO_RESEND,
        DO_GIVE_UP
    } action_t;

    function automatic time_t earlier(time_t a, time_t b);
        return a < b ? a : b;
    endfunction

    function automatic time_t later(time_t a, time_t b);
        return a > b ? a : b;
    endfunction

    // Neither the last path (SRD-PATH-1) nor the one to avoid (SRD-PATH-4).
    function automatic path_t next_path(path_t last, losses_t losses, path_t avoid);
        path_t path;
        for (int step = 1; step < PATHS; step++) begin
            path = last + path_t'(step);
            if (path != avoid && losses[path] != FAILING) return path;
        end
        path = last + 1;
        return path == avoid ? path + 1 : path;
    endfunction

    // OPENs are evenly spaced, so the `attempt` of a GRANT tells when its OPEN was sent. The
    // deadline has room for at least 32 of them (SRD-CTX-3, SRD-WR-10).
    function automatic time_t open_interval(time_t rto_max);
        return rto_max / 2;
    endfunction

    function automatic time_t retransmission_timeout(time_t rtt, time_t ack_delay,
            logic [31:0] retransmissions, time_t rto_max, time_t deadline);
        time_t timeout = earlier(2 * rtt + 100 * US + ack_delay, rto_max);
        if (retransmissions == 0) return timeout;
        timeout = timeout << (retransmissions < 16 ? retransmissions : 16);
        return earlier(timeout, earlier(rto_max, deadline / 32));  // SRD-WR-10
    endfunction
endpackage
