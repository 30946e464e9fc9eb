/* What a sweep writes its scenario with. */
#ifndef GENERATORS_GENERATOR_H
#define GENERATORS_GENERATOR_H

#include "common/prng.h"
#include "draft.h"
#include "sweep.h"

#define POWER(k) (1ULL << (k))

/* Runs the statement that follows with `element` pointing at each element of an array. */
#define FOR_EACH(type, element, array) \
    for (type const *(element) = (array); (element) < (array) + G_N_ELEMENTS(array); (element)++)

struct generator {
    struct prng prng;
    const struct generator_target *target;
    uint64_t capabilities;
    struct draft *draft;
    GString *text;  /* the part of the draft that is being written */
    unsigned depth; /* of `repeat` statements, for indenting */
};

/* It starts in the draft's setup. The caller frees the draft. */
struct generator generator_new(const struct generator_target *target, uint64_t seed);

void begin_case(struct generator *g);
void begin_ending(struct generator *g);

/* Writes one or more lines. After formatting, "{a|b|c}" becomes one of its choices, and "{3..9}" a
 * number in that range. They are drawn from left to right, so a seed means the same under every
 * compiler. */
void emit(struct generator *g, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* The same, if the IUT has all of those capabilities. */
void emit_if(struct generator *g, uint64_t needs, const char *format, ...) G_GNUC_PRINTF(3, 4);

bool can(const struct generator *g, uint64_t needs);
unsigned random_below(struct generator *g, unsigned limit);

#endif
