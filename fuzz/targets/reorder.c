/* Arrivals and pauses for the tunnel's reorder buffer, which has to agree with a trivial model. */
#include "support/fuzz.h"
#include "tests/reorder_model.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const char *problem = reorder_model_compare(data, size);

    if (problem)
        fuzz_found("model", "%s", problem);
    return 0;
}
