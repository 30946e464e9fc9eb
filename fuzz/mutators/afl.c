/* AFL++'s custom mutator interface. The build selects the mutator by defining MUTATE. */
#include "mutators/mutator.h"

#include <string.h>

struct state {
    struct prng prng;
    GByteArray *output;
    /* While trimming: the input so far, and the span of it that the current attempt removes. */
    GByteArray *whole;
    guint removed_start;
    guint removed_end;
};

void *afl_custom_init(void *afl, unsigned seed);
size_t afl_custom_fuzz(struct state *state, uint8_t *input, size_t size, uint8_t **output,
                       uint8_t *other, size_t other_size, size_t most);
void afl_custom_deinit(struct state *state);

void *afl_custom_init(void *afl, unsigned seed)
{
    struct state *state = g_new0(struct state, 1);

    (void)afl;
    state->prng.state = seed;
    state->output = g_byte_array_sized_new(1);
    state->whole = g_byte_array_new();
    return state;
}

static void replace(GByteArray *array, const uint8_t *bytes, size_t size)
{
    g_byte_array_append(g_byte_array_set_size(array, 0), bytes, (guint)size);
}

size_t afl_custom_fuzz(struct state *state, uint8_t *input, size_t size, uint8_t **output,
                       uint8_t *other, size_t other_size, size_t most)
{
    replace(state->output, input, size);
    MUTATE(&state->prng, state->output, (struct srdlab_bytes){other, other ? other_size : 0});
    *output = state->output->data;
    return MIN(state->output->len, most);
}

void afl_custom_deinit(struct state *state)
{
    g_byte_array_unref(state->output);
    g_byte_array_unref(state->whole);
    g_free(state);
}

#ifdef TRIMS_LINES

int afl_custom_init_trim(struct state *state, uint8_t *input, size_t size);
size_t afl_custom_trim(struct state *state, uint8_t **output);
int afl_custom_post_trim(struct state *state, uint8_t has_the_same_coverage);

/* Trimming tries to remove each line, from the last to the second. AFL++ is told that there is a
 * single step, which is reported as finished when no line is left to try. */
static bool choose_line_before(struct state *state, guint end)
{
    const uint8_t *newline = end > 1 ? memrchr(state->whole->data, '\n', end - 1) : NULL;

    state->removed_start = newline ? (guint)(newline - state->whole->data) + 1 : 0;
    state->removed_end = end;
    return newline != NULL;
}

int afl_custom_init_trim(struct state *state, uint8_t *input, size_t size)
{
    replace(state->whole, input, size);
    return choose_line_before(state, state->whole->len);
}

size_t afl_custom_trim(struct state *state, uint8_t **output)
{
    replace(state->output, state->whole->data, state->whole->len);
    g_byte_array_remove_range(state->output, state->removed_start,
                              state->removed_end - state->removed_start);
    *output = state->output->data;
    return state->output->len;
}

int afl_custom_post_trim(struct state *state, uint8_t has_the_same_coverage)
{
    if (has_the_same_coverage)
        replace(state->whole, state->output->data, state->output->len);
    return !choose_line_before(state, state->removed_start);
}

#endif
