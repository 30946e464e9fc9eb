/* Numbers with units. Times are nanoseconds. Errors quote the word. */
#ifndef COMMON_UNITS_H
#define COMMON_UNITS_H

#include "error.h"

#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

/* How long after `start` that time is, or 0 if it is not. */
static inline uint64_t time_since(uint64_t start, uint64_t time)
{
    return time > start ? time - start : 0;
}

/* To the nearest whole number. It is not negative, and below 2^63. */
uint64_t units_round(double value);

/* The value with that share of the others below it. It sorts the doubles, of which there are some.
 */
double units_quantile(GArray *values, double share);

/* Decimal, or hexadecimal after "0x". */
bool units_count(const char *word, uint64_t most, uint64_t *count, GError **error);

/* "200us", "1.5ms", "2s", up to a day. A bare number is in `bare_unit`, or an error if that is 0.
 */
bool units_time(const char *word, uint64_t bare_unit, uint64_t *time, GError **error);

/* "5%" or "5", as 0.05. */
bool units_probability(const char *word, double *probability, GError **error);

/* Bits a second, from the units of tc(8): "100mbit", "1gibit", "5mbps" (bytes). */
bool units_rate(const char *word, uint64_t *rate, GError **error);

/* Short text by value, so that it can stand in a printf call. */
struct label {
    char text[64];
};

/* "412 us" */
struct label units_show_time(uint64_t time);

/* The same, to three digits. */
struct label units_show_brief_time(uint64_t time);

#endif
