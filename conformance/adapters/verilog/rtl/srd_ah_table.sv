// The address handles. Each remembers whether its peer has ever answered (SRD-WR-6).
module srd_ah_table
    import srd_packet_pkg::*, srd_sender_pkg::*;
(
    input  logic     clk,
    input  logic     create,
    input  ah_t      create_index,
    input  address_t create_address,
    input  logic     granted,
    input  address_t granted_by,
    input  ah_t      index,
    output address_t address,
    output logic     has_answered
);
    address_t addresses[AHS];
    logic [AHS-1:0] answered;

    assign address = addresses[index];
    assign has_answered = answered[index];

    always_ff @(posedge clk) begin
        if (granted) for (int i = 0; i < AHS; i++) if (addresses[i] == granted_by) answered[i] <= 1;
        if (create) begin
            addresses[create_index] <= create_address;
            answered[create_index] <= 0;
        end
    end
endmodule
