#include "reorder_model.h"
#include "support/bytes.h"
#include "support/number.h"

#include <criterion/criterion.h>

/* SRD-TUN-10, SRD-TUN-11, SRD-TUN-12. The flows start just before either half of the numbers. */
Test(reorder, agrees_with_a_trivial_model_across_the_wrap)
{
    for (uint32_t seed = 0; seed < 600; seed++) {
        uint64_t prng = srd_mix(seed);
        uint8_t script[1200];

        for (size_t i = 0; i < sizeof script; i++)
            script[i] = (uint8_t)srd_prng_below(&prng, 256);
        script[1] %= 48;
        put32(script + 2, (seed << 31) - srd_prng_below(&prng, 40));
        const char *problem = reorder_model_compare(script, sizeof script);

        cr_assert_null(problem, "seed %u: %s", seed, problem);
    }
}
