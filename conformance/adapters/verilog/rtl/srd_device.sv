// The specification's minimal device: one QP that sends and receives SENDs. docs/hardware.md
// describes these ports, which are all that the shim knows of it.
module srd_device
    import srd_packet_pkg::*, srd_sender_pkg::*;
(
    input  logic         clk,
    input  logic         rst,

    input  logic [63:0]  now,
    output logic         idle,
    output logic [63:0]  next_deadline,

    input  logic [15:0]  service_port,
    input  logic [15:0]  mtu,
    input  logic [31:0]  qkey,
    input  logic [52:0]  seed,
    input  logic [447:0] wanted_timers,
    output logic [447:0] timers,
    output logic [15:0]  qp_number,
    output logic [15:0]  max_ahs,

    input  logic         ah_valid,
    input  logic [15:0]  ah_index,
    input  logic [127:0] ah_ip,
    input  logic [15:0]  ah_port,

    input  logic         wr_valid,
    output logic         wr_ready,
    input  logic [63:0]  wr_id,
    input  logic [15:0]  wr_ah,
    input  logic [15:0]  wr_dest_qp,
    input  logic [31:0]  wr_qkey,

    input  logic         payload_tvalid,
    output logic         payload_tready,
    input  logic [7:0]   payload_tdata,
    input  logic         payload_tkeep,
    input  logic         payload_tlast,

    output logic         completion_valid,
    input  logic         completion_ready,
    output logic [63:0]  completion_id,
    output logic [7:0]   completion_status,

    output logic         message_tvalid,
    input  logic         message_tready,
    output logic [7:0]   message_tdata,
    output logic         message_tkeep,
    output logic         message_tlast,
    output logic [127:0] message_ip,
    output logic [15:0]  message_port,
    output logic [15:0]  message_src_qp,

    input  logic         rx_tvalid,
    output logic         rx_tready,
    input  logic [7:0]   rx_tdata,
    input  logic         rx_tkeep,
    input  logic         rx_tlast,
    input  logic [127:0] rx_ip,

    output logic         tx_tvalid,
    input  logic         tx_tready,
    output logic [7:0]   tx_tdata,
    output logic         tx_tkeep,
    output logic         tx_tlast,
    output logic [127:0] tx_ip,
    output logic [15:0]  tx_dest_port,
    output logic [15:0]  tx_source_port
);
    timers_t in_force;
    packet_t packet, reply, request;
    path_t reply_path, request_path;
    range_t range;
    logic [63:0] random;
    logic [15:0] last_in_ranges, body_offset;
    logic [13:0] body_address;
    logic [7:0] body_data;
    logic [5:0] range_index;
    logic arriving, packet_valid, receiver_done, sender_done, sender_idle;
    logic reply_valid, reply_done, request_valid, request_done;

    wire is_for_sender = packet.kind inside {GRANT, RESET, ACK};
    wire unused_ah_bits = &{ah_index[15:$bits(ah_t)], wr_ah[15:$bits(ah_t)]};

    assign idle = sender_idle && rx_tready && !arriving;
    assign timers = in_force;
    assign qp_number = QP_NUMBER;
    assign max_ahs = 16'(AHS);
    assign message_ip = packet.peer.ip;
    assign message_port = packet.peer.port;
    assign message_src_qp = packet.fields.data.src_qp;
    assign tx_tkeep = 1;

    srd_timers timer_registers (.wanted(wanted_timers), .timers(in_force), .*);
    srd_random generator (.seed(63'(seed)), .*);
    srd_parser parser (
        .valid(packet_valid), .done(receiver_done || sender_done), .body_data(message_tdata), .*
    );
    srd_receiver receiver (
        .idle_time(in_force.idle), .valid(packet_valid && !is_for_sender), .done(receiver_done), .*
    );
    srd_sender sender (
        .timers(in_force), .idle(sender_idle), .valid(packet_valid && is_for_sender),
        .done(sender_done), .ah_index(ah_t'(ah_index)), .ah_address({ah_ip, ah_port}),
        .wr_ah(ah_t'(wr_ah)), .*
    );
    srd_framer framer (.*);
endmodule
