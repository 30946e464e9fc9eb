// A RAM of bytes. A read gives its byte one cycle later.
module srd_ram #(
    parameter int BYTES = 2
) (
    input  logic                     clk,
    input  logic                     write,
    input  logic [$clog2(BYTES)-1:0] write_address,
    input  logic [7:0]               write_data,
    input  logic [$clog2(BYTES)-1:0] read_address,
    output logic [7:0]               read_data
);
    logic [7:0] bytes[BYTES];

    always_ff @(posedge clk) begin
        if (write) bytes[write_address] <= write_data;
        read_data <= bytes[read_address];
    end
endmodule
