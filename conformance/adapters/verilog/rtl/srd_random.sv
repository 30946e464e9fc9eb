// Marsaglia's xorshift64, for nonces and tokens. It never gives 0. It is predictable, so a product
// needs a real source of entropy in its place.
module srd_random (
    input  logic        clk,
    input  logic        rst,
    input  logic [62:0] seed,
    output logic [63:0] random
);
    function automatic logic [63:0] step(logic [63:0] x);
        logic [63:0] a = x ^ (x << 13);
        logic [63:0] b = a ^ (a >> 7);
        return b ^ (b << 17);
    endfunction

    always_ff @(posedge clk) random <= step(rst ? {1'b1, seed} : random);
endmodule
