// The receiver's contexts (spec/contexts.md) and its checks (spec/reliability.md). It answers each
// OPEN and data packet at once, and its ACKs have no ranges.
module srd_receiver
    import srd_packet_pkg::*, srd_sender_pkg::*;
(
    input  logic        clk,
    input  logic        rst,
    input  time_t       now,
    input  time_t       idle_time,
    input  logic [15:0] mtu,
    input  logic [31:0] qkey,
    input  logic [63:0] random,
    input  logic        valid,
    output logic        done,
    input  packet_t     packet,
    output logic [13:0] body_address,
    output logic        reply_valid,
    input  logic        reply_done,
    output packet_t     reply,
    output path_t       reply_path,
    output logic        message_tvalid,
    input  logic        message_tready,
    output logic        message_tkeep,
    output logic        message_tlast
);
    localparam int CONTEXTS = 64;  // SRD-CTX-9
    localparam int WINDOW = 32;

    typedef logic [$clog2(CONTEXTS)-1:0] index_t;
    typedef enum logic [1:0] {UNSEEN, ACCEPTED, REJECTED_QP, REJECTED_RDMA} verdict_t;
    typedef struct packed {
        logic [63:0]            nonce, token;
        psn_t                   floor;
        time_t                  last_use;
        logic [WINDOW-1:0][1:0] verdicts;  // a verdict_t for each PSN, from the floor up
        address_t               peer;
        logic                   established;
    } entry_t;

    enum logic [2:0] {IDLE, SEARCH, CREATE, ANSWER_OPEN, CHECK, DELIVER, REPLY, DONE} state;
    entry_t entries[CONTEXTS];
    entry_t entry;  // the one at `index`
    logic [CONTEXTS-1:0] in_use;
    index_t index, victim;
    time_t victim_rank;
    logic [13:0] position;

    wire is_open = packet.kind == OPEN;
    wire is_live = in_use[index] && now - entry.last_use <= idle_time;  // SRD-CTX-12, SRD-CTX-13
    wire gives_byte = message_tvalid && message_tready;

    assign entry = entries[index];
    assign done = state == DONE;
    assign reply_valid = state == REPLY;
    assign message_tvalid = state == DELIVER;
    assign message_tkeep = packet.body_bytes != 0;
    assign message_tlast = 16'(position) + 1 >= packet.body_bytes;
    assign body_address = position + 14'(gives_byte);  // one cycle ahead

    task automatic answer(logic [7:0] kind, logic [63:0] token, fields_t fields);
        reply <= '{peer: packet.peer, kind: kind, token: token, fields: fields, body_bytes: 0};
        if (packet.fields.data.attempt == 0) reply_path <= path_t'(packet.fields.data.path);
        else reply_path <= path_t'(random);  // SRD-PATH-5
        state <= REPLY;
    endtask

    // A new context takes a free entry, or else the half-open one that is longest unused.
    task automatic search();
        time_t rank = !is_live ? 0 : entry.established ? NEVER : entry.last_use + 1;
        logic is_named = is_open ? entry.nonce == packet.fields.opening.nonce
                                 : entry.token == packet.token;
        if (is_live && is_named && entry.peer == packet.peer) state <= is_open ? ANSWER_OPEN : CHECK;
        else begin
            if (rank < victim_rank) {victim, victim_rank} <= {index, rank};
            index <= index + 1;
            if (index == index_t'(CONTEXTS - 1)) begin
                if (is_open) state <= CREATE;
                else answer(RESET, packet.token, '0);  // SRD-CTX-14
            end
        end
    endtask

    // The first PSN is a part of the token, and so needs no storage of its own.
    task automatic create();
        entries[victim] <= '{
            nonce: packet.fields.opening.nonce, token: random, floor: 64'(random[31:0]),
            peer: packet.peer, default: 0
        };
        in_use[victim] <= 1;
        index <= victim;
        state <= ANSWER_OPEN;
    endtask

    task automatic answer_open();
        opening_t grant = '{
            nonce: packet.fields.opening.nonce, path: packet.fields.opening.path,
            attempt: packet.fields.opening.attempt, window: 16'(WINDOW),
            idle_ms: 32'(idle_time / MS), psn: 64'(entry.token[31:0]),
            max_packet: max_packet_of(packet.peer.ip[127:32], mtu), default: 0
        };
        entries[index].last_use <= now;
        answer(GRANT, entry.token, grant);
    endtask

    task automatic give_verdict(verdict_t verdict, psn_t floor);
        ack_t ack = '{
            psn: packet.fields.data.psn, path: packet.fields.data.path,
            attempt: packet.fields.data.attempt, floor: floor,
            verdict: verdict == ACCEPTED ? SUCCESS : verdict == REJECTED_QP ? BAD_QP : MISMATCH,
            default: 0
        };
        answer(packet.kind == READ ? RESPONSE : ACK, packet.token, ack);
    endtask

    // Steps 7 to 14. The device offers no RDMA, and its QP always has room for a message.
    function automatic verdict_t first_verdict();
        if (packet.kind != SEND) return REJECTED_RDMA;
        if (packet.fields.data.dest_qp != QP_NUMBER || packet.fields.data.qkey != qkey)
            return REJECTED_QP;
        return ACCEPTED;
    endfunction

    // Steps 4 to 6.
    task automatic check();
        psn_t floor = later(entry.floor, packet.fields.data.psn - 64'(packet.fields.data.lag));
        psn_t place = packet.fields.data.psn - floor;
        logic [WINDOW-1:0][1:0] verdicts = entry.verdicts >> (2 * (floor - entry.floor));
        verdict_t verdict = verdict_t'(verdicts[place[$clog2(WINDOW)-1:0]]);
        logic is_new = verdict == UNSEEN;  // SRD-RCV-3

        if (place >= 64'(WINDOW)) state <= DONE;  // SRD-RCV-2
        else begin
            if (is_new || packet.kind == READ) verdict = first_verdict();
            if (packet.kind != READ) verdicts[place[$clog2(WINDOW)-1:0]] = verdict;  // SRD-ACK-2
            entries[index].last_use <= now;
            give_verdict(verdict, floor);
            if (is_new && verdict == ACCEPTED) state <= DELIVER;
        end
        entries[index].floor <= floor;  // SRD-RCV-1
        entries[index].verdicts <= verdicts;
        entries[index].established <= 1;
    endtask

    always_ff @(posedge clk)
        if (rst) begin
            state <= IDLE;
            in_use <= 0;
        end else
            case (state)
                IDLE: if (valid) begin
                    index <= 0;
                    position <= 0;
                    victim_rank <= NEVER;
                    state <= SEARCH;
                end
                SEARCH: search();
                CREATE: if (victim_rank == NEVER) state <= DONE; else create();
                ANSWER_OPEN: answer_open();
                CHECK: check();
                DELIVER: if (gives_byte) begin
                    position <= position + 1;
                    if (message_tlast) state <= REPLY;
                end
                REPLY: if (reply_done) state <= DONE;
                DONE: state <= IDLE;
            endcase
endmodule
