/* What a benchmark program prints for 'srdlab bench': a line of JSON for each figure or curve. A
 * program runs its experiment once. srdlab repeats it and takes the medians. */
#ifndef BENCH_SAMPLE_H
#define BENCH_SAMPLE_H

#include "common/prng.h"
#include "common/units.h"

struct target {
    const char *bound;
    double value;
};

#define AT_MOST(value) ((struct target){"at most", value})
#define AT_LEAST(value) ((struct target){"at least", value})
#define NO_TARGET ((struct target){NULL, 0})

void sample_print(double value, const char *unit, struct target target, const char *name_format,
                  ...) G_GNUC_PRINTF(4, 5);

struct plot {
    const char *name;
    const char *x;
    const char *y;
    bool is_logarithmic; /* in y */
};

/* `points` holds x and y in turn, as doubles. A curve whose label is NULL is not in the key. */
void sample_curve(const struct plot *plot, const char *label, const GArray *points);
void sample_point(GArray *points, double x, double y);

/* Prints the cause, and exits with 2. */
_Noreturn void sample_fail(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* Unless `holds`, ends the program with a message that includes errno's text. */
void sample_require(bool holds, const char *what);

/* The same for a call that sets `error`. */
void sample_require_success(bool holds, GError *const *error);

/* Draws a number whose logarithm is uniform between those of the bounds. */
double sample_log_uniform(struct prng *prng, double least, double most);

/* Returns the seed from the program's arguments, which are NAME SEED. */
uint64_t sample_seed(int argc, char **argv);

#endif
