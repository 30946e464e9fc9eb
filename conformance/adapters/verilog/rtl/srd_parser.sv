// Takes in one datagram, and offers it as a packet unless it is malformed (SRD-PKT-5).
module srd_parser
    import srd_packet_pkg::*;
(
    input  logic         clk,
    input  logic         rst,
    input  logic         rx_tvalid,
    output logic         rx_tready,
    input  logic [7:0]   rx_tdata,
    input  logic         rx_tkeep,
    input  logic         rx_tlast,
    input  logic [127:0] rx_ip,
    output logic         arriving,  // a datagram is on its way in
    output logic         valid,
    input  logic         done,
    output packet_t      packet,
    input  logic [13:0]  body_address,
    output logic [7:0]   body_data,
    input  logic [5:0]   range_index,
    output range_t       range,
    output logic [15:0]  last_in_ranges  // 0 if there are no ranges
);
    localparam int MAX_RANGES = 64;

    enum logic [1:0] {TAKE, CHECK, OFFER, DROP} state;
    header_t header;
    range_t ranges[MAX_RANGES];
    logic [16:0] size;  // so far; it stops above the greatest `length`
    logic [31:0] crc, last_four;
    logic bad_range;

    wire takes_byte = rx_tvalid && rx_tready && rx_tkeep;
    wire before_crc = size < 4 || size + 17'(CRC_BYTES) < 17'(header.length);
    wire [15:0] offset = size[15:0] - 16'(header.hlen);  // SRD-EXT-2
    wire in_body = size >= 16 && size >= 17'(header.hlen) && before_crc && offset < MAX_BODY;
    wire [15:0] body_bytes = header.length - 16'(header.hlen) - CRC_BYTES;

    assign rx_tready = state == TAKE;
    assign arriving = state == CHECK || (state == TAKE && (size != 0 || rx_tvalid));
    assign valid = state == OFFER;
    assign range = ranges[range_index];

    srd_ram #(.BYTES(int'(MAX_BODY))) body (
        .clk, .write(takes_byte && in_body), .write_address(offset[13:0]), .write_data(rx_tdata),
        .read_address(body_address), .read_data(body_data)
    );

    function automatic logic frame_is_sound();
        return size >= 20 && header.version == VERSION && size == 17'(header.length)
            && last_four == ~crc
            && hlen_of(header.kind) != 0 && header.hlen >= hlen_of(header.kind)  // SRD-EXT-3
            && 16'(header.hlen) + CRC_BYTES <= header.length
            && header.service_port != 0 && (header.token != 0 || header.kind == OPEN);
    endfunction

    function automatic logic data_is_sound();
        return !header.fields.data.psn[63] && 64'(header.fields.data.lag) <= header.fields.data.psn
            && body_bytes <= MAX_BODY;
    endfunction

    function automatic logic contents_are_sound();
        logic [31:0] extent = header.fields.data.extent;
        logic has_immediate = (header.flags & 8'h01) != 0;
        case (header.kind)
            OPEN, RESET: return body_bytes == 0;
            GRANT: return body_bytes == 0 && header.fields.opening.window inside {[1:32768]}
                && header.fields.opening.idle_ms inside {[200:3_600_000]}
                && header.fields.opening.psn[63:62] == 0
                && header.fields.opening.max_packet >= 1232;
            ACK: return body_bytes[2:0] == 0 && body_bytes <= 16'(8 * MAX_RANGES) && !bad_range
                && !header.fields.ack.psn[63] && !header.fields.ack.floor[63];
            SEND: return data_is_sound();
            WRITE: return data_is_sound()
                && (!has_immediate || (extent >= 32'(body_bytes) && extent <= 2 ** 30));
            READ: return data_is_sound() && body_bytes == 0 && extent <= 32'(MAX_BODY);
            default: return 0;  // without READs and UD QPs, a RESPONSE or a UD packet means nothing
        endcase
    endfunction

    task automatic take_range(range_t next);
        psn_t trigger = header.fields.ack.psn - header.fields.ack.floor;
        if (next.last < next.first || (offset >= 8 && next.first <= last_in_ranges)) bad_range <= 1;
        if (trigger >= 64'(next.first) && trigger <= 64'(next.last)
                && next.verdict != header.fields.ack.verdict)
            bad_range <= 1;
        ranges[offset[8:3]] <= next;
        last_in_ranges <= next.last;
    endtask

    always_ff @(posedge clk) begin
        case (state)
            TAKE: begin
                if (takes_byte) begin
                    if (int'(size) < HEADER_BYTES)
                        header[8*(HEADER_BYTES-1-int'(size))+:8] <= rx_tdata;
                    if (before_crc) crc <= crc32c_step(crc, rx_tdata);
                    if (header.kind == ACK && in_body && offset[2:0] == 4)
                        take_range({last_four, rx_tdata});
                    last_four <= {last_four[23:0], rx_tdata};
                    if (!size[16]) size <= size + 1;
                end
                if (rx_tvalid && rx_tlast) begin
                    packet.peer.ip <= rx_ip;
                    state <= CHECK;
                end
            end
            CHECK: begin
                packet.peer.port <= header.service_port;  // SRD-PKT-7
                packet.kind <= header.kind;
                packet.token <= header.token;
                packet.fields <= header.fields;
                packet.body_bytes <= body_bytes;
                state <= frame_is_sound() && contents_are_sound() ? OFFER : DROP;
            end
            default: ;
        endcase
        if (rst || state == DROP || (valid && done)) begin
            state <= TAKE;
            size <= 0;
            crc <= '1;
            bad_range <= 0;
            last_in_ranges <= 0;
        end
    end
endmodule
