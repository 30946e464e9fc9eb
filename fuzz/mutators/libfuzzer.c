/* libFuzzer's custom mutator interface. The build selects the mutator by defining MUTATE. */
#include "mutators/mutator.h"

#include <string.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed);

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    /* libFuzzer offers no second input, so the one before this stands in. */
    static GBytes *previous;
    g_autoptr(GBytes) other = previous ? previous : g_bytes_new(NULL, 0);
    g_autoptr(GByteArray) input = g_byte_array_append(g_byte_array_new(), data, (guint)size);
    struct prng prng = {seed};

    previous = g_bytes_new(data, size);
    if (random_below(&prng, 4) == 0)
        return LLVMFuzzerMutate(data, size, most);
    MUTATE(&prng, input,
           (struct srdlab_bytes){g_bytes_get_data(other, NULL), g_bytes_get_size(other)});
    size = MIN(input->len, most);
    if (size > 0)
        memcpy(data, input->data, size);
    return size;
}
