// The sender's WRs and contexts. It does one thing at a time. After each new WR, reply or expired
// timer it scans the WRs, and acts for the one that has waited longest, until none needs anything.
module srd_sender
    import srd_packet_pkg::*, srd_sender_pkg::*;
(
    input  logic        clk,
    input  logic        rst,
    input  time_t       now,
    input  timers_t     timers,
    input  logic [15:0] mtu,
    input  logic [63:0] random,
    output logic        idle,
    output time_t       next_deadline,

    input  logic        ah_valid,
    input  ah_t         ah_index,
    input  address_t    ah_address,
    input  logic        wr_valid,
    output logic        wr_ready,
    input  logic [63:0] wr_id,
    input  ah_t         wr_ah,
    input  logic [15:0] wr_dest_qp,
    input  logic [31:0] wr_qkey,
    input  logic        payload_tvalid,
    output logic        payload_tready,
    input  logic [7:0]  payload_tdata,
    input  logic        payload_tkeep,
    input  logic        payload_tlast,
    output logic        completion_valid,
    input  logic        completion_ready,
    output logic [63:0] completion_id,
    output logic [7:0]  completion_status,

    input  logic        arriving,
    input  logic        valid,  // a GRANT, RESET or ACK
    output logic        done,
    input  packet_t     packet,
    output logic [5:0]  range_index,
    input  range_t      range,
    input  logic [15:0] last_in_ranges,

    output logic        request_valid,
    input  logic        request_done,
    output packet_t     request,
    output path_t       request_path,
    input  logic [15:0] body_offset,
    output logic [7:0]  body_data
);
    enum logic [3:0] {
        IDLE, LOAD, TAKE_REPLY, TAKE_RANGES, REPLY_TAKEN,
        BEGIN_SCAN, SCAN, CHOOSE, ACT, FRAME, TRANSMIT, COMPLETE
    } state;

    wr_t wrs[SLOTS];
    wr_state_t wr_states[SLOTS];
    context_t contexts[SLOTS];
    context_state_t ctx_states[SLOTS];
    logic [SLOTS-1:0] occupied;

    slot_t slot, chosen, reply_ctx;
    logic [63:0] next_ticket, chosen_ticket;
    logic [15:0] loaded;  // bytes of the new WR; it stops above MAX_BODY
    logic granted;

    wr_t wr;        // the one at `slot`
    context_t ctx;  // its context
    psn_t floor;    // that context's floor
    address_t peer;
    logic peer_has_answered;
    action_t action;
    time_t wake;

    wire buffer_address_t buffer = buffer_address_t'(slot) * buffer_address_t'(MAX_BODY);

    assign wr = wrs[slot];
    assign ctx = contexts[wr.ctx];
    assign idle = state == IDLE && now < next_deadline;
    assign wr_ready = state == IDLE && !valid && !(&occupied);
    assign payload_tready = state == LOAD;
    assign done = state == REPLY_TAKEN;
    assign request_valid = state == TRANSMIT;
    assign completion_valid = state == COMPLETE;
    assign completion_id = wr.id;
    assign completion_status = wr.status;

    always_comb begin
        floor = ctx.next_psn;
        if (state == FRAME || (state inside {SCAN, ACT} && wr_states[slot] == WR_WAITING))
            for (int i = 0; i < SLOTS; i++)
                if (is_in(slot_t'(i), WR_SENT, wr.ctx)) floor = earlier(floor, wrs[i].psn);
    end

    srd_next_action next_action (.wr_state(wr_states[slot]), .ctx_state(ctx_states[wr.ctx]), .*);

    srd_ah_table ahs (
        .clk, .create(ah_valid), .create_index(ah_index), .create_address(ah_address), .granted,
        .granted_by(packet.peer), .index(wr.ah), .address(peer), .has_answered(peer_has_answered)
    );

    srd_ram #(.BYTES(BUFFER_BYTES)) payloads (
        .clk, .write(payload_tvalid && payload_tready && loaded < MAX_BODY),
        .write_address(buffer + buffer_address_t'(loaded)), .write_data(payload_tdata),
        .read_address(buffer + buffer_address_t'(body_offset)), .read_data(body_data)
    );

    function automatic logic is_in(slot_t i, wr_state_t wr_state, slot_t c);
        return wr_states[i] == wr_state && wrs[i].ctx == c;
    endfunction

    function automatic slot_t lowest(logic [SLOTS-1:0] set);
        slot_t found = 0;
        for (int i = SLOTS - 1; i >= 0; i--) if (set[i]) found = slot_t'(i);
        return found;
    endfunction

    function automatic logic [SLOTS-1:0] contexts_with_wrs();
        logic [SLOTS-1:0] set = 0;
        for (int i = 0; i < SLOTS; i++)
            if (wr_states[i] inside {WR_WAITING, WR_SENT}) set[wrs[i].ctx] = 1;
        return set;
    endfunction

    function automatic logic [SLOTS-1:0] contexts_in(context_state_t wanted);
        logic [SLOTS-1:0] set;
        for (int i = 0; i < SLOTS; i++) set[i] = ctx_states[i] == wanted;
        return set;
    endfunction

    function automatic logic [SLOTS-1:0] contexts_of(address_t address);
        logic [SLOTS-1:0] set;
        for (int i = 0; i < SLOTS; i++) set[i] = contexts[i].peer == address;
        return set;
    endfunction

    function automatic logic [SLOTS-1:0] contexts_named(logic [63:0] token);
        logic [SLOTS-1:0] set;
        for (int i = 0; i < SLOTS; i++) set[i] = contexts[i].token == token;
        return set;
    endfunction

    task automatic finish(slot_t i, logic [7:0] status);
        wr_states[i] <= WR_DONE;
        wrs[i].status <= status;
    endtask

    // New WRs

    task automatic take_wr();
        slot_t free = lowest(~occupied);
        wrs[free] <= '{
            id: wr_id, ticket: next_ticket, ah: wr_ah, dest_qp: wr_dest_qp, qkey: wr_qkey,
            default: 0
        };
        next_ticket <= next_ticket + 1;
        occupied[free] <= 1;
        slot <= free;
        loaded <= 0;
        state <= LOAD;
    endtask

    task automatic load_byte();
        logic [15:0] length = loaded + 16'(payload_tkeep && loaded <= MAX_BODY);
        logic [15:0] room = max_packet_of(peer.ip[127:32], mtu) - 16'(hlen_of(SEND)) - CRC_BYTES;
        loaded <= length;
        if (payload_tlast) begin
            wrs[slot].length <= length;
            if (length > MAX_BODY || length > room) finish(slot, TOO_LONG);  // SRD-WR-9
            else wr_states[slot] <= WR_UNBOUND;
            state <= BEGIN_SCAN;
        end
    endtask

    // Contexts

    task automatic bind_wr();
        logic [SLOTS-1:0] current = contexts_in(CTX_OPENING) | contexts_in(CTX_ACTIVE);
        logic [SLOTS-1:0] usable = current & contexts_of(peer);
        logic [SLOTS-1:0] spare = ~contexts_with_wrs();
        logic [SLOTS-1:0] closed = spare & ~current;
        slot_t c = lowest(usable != 0 ? usable : closed != 0 ? closed : spare);
        if (usable == 0) begin
            contexts[c] <= '{
                peer: peer, token: random, opened: now, nonce_chosen: now, silent_since: NEVER,
                cursor: cursor_t'(random), default: 0
            };
            ctx_states[c] <= CTX_OPENING;
        end
        wrs[slot].ctx <= c;
        wr_states[slot] <= WR_WAITING;
    endtask

    // The WRs that wait for it go on in a new context (SRD-CTX-7).
    task automatic close(slot_t c, context_state_t how);
        ctx_states[c] <= how;
        for (int i = 0; i < SLOTS; i++)
            if (is_in(slot_t'(i), WR_WAITING, c)) wr_states[i] <= WR_UNBOUND;
    endtask

    task automatic send_open();
        path_t path = ctx.cursor.last + 1;
        opening_t open = '{
            nonce: ctx.token, path: 8'(path), attempt: ctx.opens[7:0], default: 0
        };
        request <= '{peer: ctx.peer, kind: OPEN, fields: open, default: 0};
        request_path <= path;
        contexts[wr.ctx].cursor.last <= path;
        contexts[wr.ctx].opens <= ctx.opens + 1;
        contexts[wr.ctx].last_sent <= now;
        state <= TRANSMIT;
    endtask

    task automatic take_grant(slot_t c, logic token_is_in_use);
        logic [31:0] attempt = 32'(packet.fields.opening.attempt);
        logic names_one = attempt < contexts[c].opens && attempt + 256 >= contexts[c].opens;
        time_t sent = contexts[c].nonce_chosen
            + (names_one ? 64'(attempt) * open_interval(timers.rto_max) : 0);
        time_t half_idle = 64'(packet.fields.opening.idle_ms) * (MS / 2);

        if (token_is_in_use || now - sent >= half_idle) begin
            // The opening starts again, and keeps its deadline.
            contexts[c].token <= random;
            contexts[c].nonce_chosen <= now;
            contexts[c].opens <= 0;
        end else begin
            ctx_states[c] <= CTX_ACTIVE;
            contexts[c].token <= packet.token;
            contexts[c].first_psn <= packet.fields.opening.psn;
            contexts[c].next_psn <= packet.fields.opening.psn;
            contexts[c].window <= packet.fields.opening.window;
            contexts[c].max_packet <= packet.fields.opening.max_packet;
            contexts[c].ack_delay <= 64'(packet.fields.opening.ack_delay_us) * US;
            contexts[c].half_idle <= half_idle;
            contexts[c].last_answered <= sent;
            contexts[c].smoothed_rtt <= now - sent;
            granted <= 1;
        end
    endtask

    // Data packets

    task automatic assign_psn();
        wr_states[slot] <= WR_SENT;
        wrs[slot].psn <= ctx.next_psn;  // SRD-SEQ-1
        wrs[slot].first_sent <= now;
        wrs[slot].transmissions <= 0;
        wrs[slot].path <= ctx.cursor.last;
        contexts[wr.ctx].next_psn <= ctx.next_psn + 1;
        state <= FRAME;
    endtask

    task automatic note_loss();
        if (ctx.losses[wr.path] != FAILING)
            contexts[wr.ctx].losses[wr.path] <= ctx.losses[wr.path] + 1;
        state <= FRAME;
    endtask

    task automatic send_data();
        logic is_probe = ctx.cursor.since_probe == 0 && ctx.cursor.probe != wr.path;
        path_t path = is_probe ? ctx.cursor.probe : next_path(ctx.cursor.last, ctx.losses, wr.path);
        data_t data = '{
            psn: wr.psn, path: 8'(path), attempt: wr.transmissions[7:0],
            lag: 16'(wr.psn - floor), dest_qp: wr.dest_qp, src_qp: QP_NUMBER, qkey: wr.qkey,
            default: 0
        };
        request <= '{
            peer: ctx.peer, kind: SEND, token: ctx.token, fields: data, body_bytes: wr.length
        };
        request_path <= path;
        wrs[slot].path <= path;
        wrs[slot].transmissions <= wr.transmissions + 1;
        wrs[slot].last_sent <= now;
        wrs[slot].due <= now + retransmission_timeout(
            ctx.smoothed_rtt, ctx.ack_delay, wr.transmissions, timers.rto_max, timers.deadline);
        wrs[slot].ticket <= next_ticket;
        next_ticket <= next_ticket + 1;
        contexts[wr.ctx].cursor.since_probe <= ctx.cursor.since_probe + 1;
        if (is_probe) contexts[wr.ctx].cursor.probe <= path + 1;
        else contexts[wr.ctx].cursor.last <= path;
        contexts[wr.ctx].last_sent <= now;
        contexts[wr.ctx].silent_since <= earlier(ctx.silent_since, now);
        state <= TRANSMIT;
    endtask

    // Replies

    // Every retry after an RNR waits for rnr_max, which with so few WRs meets SRD-RNR-2 to 4.
    task automatic resolve(slot_t c, psn_t first, psn_t last, logic [7:0] verdict);
        logic is_known = verdict inside {SUCCESS, BAD_RKEY, BAD_QP, TOO_SHORT, NO_AH, MISMATCH};
        for (int i = 0; i < SLOTS; i++)
            if (is_in(slot_t'(i), WR_SENT, c) && wrs[i].psn >= first && wrs[i].psn <= last) begin
                wr_states[i] <= verdict == RNR ? WR_UNBOUND : WR_DONE;
                wrs[i].status <= is_known ? verdict : BAD_RESPONSE;  // SRD-EXT-5
                wrs[i].due <= now + timers.rnr_max;
            end
    endtask

    // Only the times of a PSN's first and latest transmissions are kept.
    task automatic learn_from_trigger(slot_t c, slot_t i);
        logic is_latest = 32'(packet.fields.ack.attempt) + 1 == wrs[i].transmissions;
        time_t sent = is_latest ? wrs[i].last_sent : wrs[i].first_sent;
        time_t rtt = now - sent - earlier(64'(packet.fields.ack.hold_ns), now - sent);

        contexts[c].last_answered <= later(contexts[c].last_answered, sent);
        if (is_latest || packet.fields.ack.attempt == 0)
            contexts[c].smoothed_rtt <= (7 * contexts[c].smoothed_rtt + rtt) / 8;
        if (is_latest) contexts[c].losses[wrs[i].path] <= 0;
    endtask

    task automatic take_ack(slot_t c);
        psn_t psn = packet.fields.ack.psn;
        psn_t lowest_named = earlier(psn, packet.fields.ack.floor);
        psn_t highest_named = later(psn, packet.fields.ack.floor + 64'(last_in_ranges));
        logic [SLOTS-1:0] trigger;

        for (int i = 0; i < SLOTS; i++)
            trigger[i] = is_in(slot_t'(i), WR_SENT, c) && wrs[i].psn == psn;
        // SRD-SEQ-9
        if (lowest_named >= contexts[c].first_psn && highest_named < contexts[c].next_psn) begin
            contexts[c].silent_since <= NEVER;
            if (trigger != 0) learn_from_trigger(c, lowest(trigger));
            resolve(c, psn, psn, packet.fields.ack.verdict);  // SRD-SEQ-10
            reply_ctx <= c;
            range_index <= 0;
            if (packet.body_bytes != 0) state <= TAKE_RANGES;
        end
    endtask

    task automatic take_range();
        resolve(reply_ctx, packet.fields.ack.floor + 64'(range.first),
                packet.fields.ack.floor + 64'(range.last), range.verdict);
        range_index <= range_index + 1;
        if (range.last == last_in_ranges) state <= REPLY_TAKEN;
    endtask

    task automatic take_reply();
        logic [SLOTS-1:0] of_peer = contexts_of(packet.peer);  // SRD-CTX-5
        logic [SLOTS-1:0] named = of_peer & contexts_named(packet.token)
            & (contexts_in(CTX_ACTIVE) | (contexts_in(CTX_RETIRED) & contexts_with_wrs()));
        logic [SLOTS-1:0] opening = of_peer & contexts_named(packet.fields.opening.nonce)
            & contexts_in(CTX_OPENING);  // SRD-CTX-4
        slot_t c = lowest(named);

        state <= REPLY_TAKEN;
        if (packet.kind == GRANT && opening != 0) take_grant(lowest(opening), named != 0);
        if (packet.kind == ACK && named != 0) take_ack(c);
        if (packet.kind == RESET && named != 0) begin  // SRD-CTX-6
            close(c, CTX_FREE);
            for (int i = 0; i < SLOTS; i++)
                if (is_in(slot_t'(i), WR_SENT, c)) finish(slot_t'(i), WAS_RESET);
        end
    endtask

    // The scan

    task automatic scan();
        logic [SLOTS-1:0] ahead = occupied & ~SLOTS'(1) << slot;
        if (action != DO_NOTHING && wr.ticket < chosen_ticket) begin
            chosen <= slot;
            chosen_ticket <= wr.ticket;
        end
        next_deadline <= earlier(next_deadline, wake);
        slot <= lowest(ahead);
        if (ahead == 0) state <= CHOOSE;
    endtask

    task automatic act();
        state <= BEGIN_SCAN;
        case (action)
            DO_COMPLETE: state <= COMPLETE;
            DO_BIND: bind_wr();
            DO_OPEN: send_open();
            DO_FAIL_OPENING: begin  // each WR that waits comes to this in turn
                finish(slot, peer_has_answered ? UNRESPONSIVE : UNREACHABLE);
                if (is_last_to_wait()) ctx_states[wr.ctx] <= CTX_FREE;
            end
            DO_RETIRE: close(wr.ctx, CTX_RETIRED);
            DO_REFUSE: finish(slot, TOO_LONG);
            DO_SEND: assign_psn();
            DO_RESEND: note_loss();
            DO_GIVE_UP: finish(slot, UNRESPONSIVE);
            default: ;
        endcase
    endtask

    function automatic logic is_last_to_wait();
        logic [SLOTS-1:0] waiting;
        for (int i = 0; i < SLOTS; i++) waiting[i] = is_in(slot_t'(i), WR_WAITING, wr.ctx);
        return waiting == SLOTS'(1) << slot;
    endfunction

    always_ff @(posedge clk) begin
        granted <= 0;
        if (rst) begin
            state <= IDLE;
            next_deadline <= NEVER;
            next_ticket <= 0;
            occupied <= 0;
            for (int i = 0; i < SLOTS; i++) begin
                wr_states[i] <= WR_FREE;
                ctx_states[i] <= CTX_FREE;
            end
        end else
            case (state)
                // A timer waits for a datagram that is arriving, which may be the ACK (SRD-SEQ-6).
                IDLE:
                    if (valid) state <= TAKE_REPLY;
                    else if (wr_valid && wr_ready) take_wr();
                    else if (now >= next_deadline && !arriving) state <= BEGIN_SCAN;
                LOAD: if (payload_tvalid) load_byte();
                TAKE_REPLY: take_reply();
                TAKE_RANGES: take_range();
                REPLY_TAKEN: state <= BEGIN_SCAN;
                BEGIN_SCAN: begin
                    slot <= lowest(occupied);
                    chosen_ticket <= '1;
                    next_deadline <= NEVER;
                    state <= SCAN;
                end
                SCAN: scan();
                CHOOSE: begin
                    slot <= chosen;
                    state <= chosen_ticket == '1 ? IDLE : ACT;
                end
                ACT: act();
                FRAME: send_data();
                TRANSMIT: if (request_done) state <= BEGIN_SCAN;
                COMPLETE: if (completion_ready) begin
                    wr_states[slot] <= WR_FREE;
                    occupied[slot] <= 0;
                    state <= BEGIN_SCAN;
                end
                default: ;
            endcase
    end
endmodule
