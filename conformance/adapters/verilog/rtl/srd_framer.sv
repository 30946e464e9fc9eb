// Sends the receiver's or the sender's packet as a datagram: header, body and CRC. Each of them
// holds its packet until it is done.
module srd_framer
    import srd_packet_pkg::*, srd_sender_pkg::*;
(
    input  logic         clk,
    input  logic         rst,
    input  logic [15:0]  service_port,
    input  logic         reply_valid,
    output logic         reply_done,
    input  packet_t      reply,
    input  path_t        reply_path,
    input  logic         request_valid,
    output logic         request_done,
    input  packet_t      request,
    input  path_t        request_path,
    output logic [15:0]  body_offset,
    input  logic [7:0]   body_data,
    output logic         tx_tvalid,
    input  logic         tx_tready,
    output logic [7:0]   tx_tdata,
    output logic         tx_tlast,
    output logic [127:0] tx_ip,
    output logic [15:0]  tx_dest_port,
    output logic [15:0]  tx_source_port
);
    localparam logic [15:0] FIRST_PORT = 49152;

    header_t header;
    logic [15:0] position;
    logic [31:0] crc;
    logic is_reply;

    wire gives_byte = tx_tvalid && tx_tready;
    wire [15:0] left = header.length - position;

    assign tx_tlast = left == 1;
    assign reply_done = gives_byte && tx_tlast && is_reply;
    assign request_done = gives_byte && tx_tlast && !is_reply;
    assign body_offset = position + 16'(gives_byte) - 16'(header.hlen);  // one cycle ahead

    always_comb
        if (position < 16'(header.hlen)) tx_tdata = header[8*(HEADER_BYTES-1-int'(position))+:8];
        else if (left > CRC_BYTES) tx_tdata = body_data;
        else tx_tdata = ~crc[8*(int'(left)-1)+:8];

    task automatic start(packet_t packet, path_t path);
        header <= '{
            version: VERSION, kind: packet.kind, flags: 0, hlen: hlen_of(packet.kind),
            length: 16'(hlen_of(packet.kind)) + packet.body_bytes + CRC_BYTES,
            service_port: service_port, token: packet.token, fields: packet.fields
        };
        tx_ip <= packet.peer.ip;
        tx_dest_port <= packet.peer.port;
        tx_source_port <= FIRST_PORT + 16'(path);
        tx_tvalid <= 1;
        position <= 0;
        crc <= '1;
    endtask

    always_ff @(posedge clk)
        if (rst) tx_tvalid <= 0;
        else if (gives_byte) begin
            if (left > CRC_BYTES) crc <= crc32c_step(crc, tx_tdata);
            position <= position + 1;
            tx_tvalid <= !tx_tlast;
        end else if (!tx_tvalid && (reply_valid || request_valid)) begin
            is_reply <= reply_valid;
            if (reply_valid) start(reply, reply_path);
            else start(request, request_path);
        end
endmodule
