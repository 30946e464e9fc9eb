/* Numbers with units. Times are nanoseconds. Errors quote the word. */
#ifndef COMMON_UNITS_H
#define COMMON_UNITS_H

#include "error.h"

#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define NEVER UINT64_MAX

/* Returns the time that has passed since `start`, or 0 if `time` is earlier. */
static inline uint64_t time_since(uint64_t start, uint64_t time)
{
    return time > start ? time - start : 0;
}

/* Rounds to the nearest whole number. The value must be from 0 to below 2^63. */
uint64_t units_round(double value);

/* Returns the interpolated quantile of a non-empty array of doubles, which it sorts. */
double units_quantile(GArray *values, double share);

/* Decimal, or hexadecimal after "0x". */
bool units_count(const char *word, uint64_t most, uint64_t *count, GError **error);

/* Reads a time of up to a day, such as "200us" or "1.5ms". A number without a unit is in
 * `bare_unit`, or is an error if that is 0. */
bool units_time(const char *word, uint64_t bare_unit, uint64_t *time, GError **error);

/* Reads "5%" or "5" as 0.05. */
bool units_probability(const char *word, double *probability, GError **error);

/* Bits a second, from the units of tc(8): "100mbit", "1gibit", "5mbps" (bytes). */
bool units_rate(const char *word, uint64_t *rate, GError **error);

/* A short string that is returned by value, so that a printf call can use it without freeing it. */
struct label {
    char text[64];
};

/* "412 us" */
struct label units_show_time(uint64_t time);

/* Like units_show_time, but to three significant digits. */
struct label units_show_brief_time(uint64_t time);

/* Such as "12.3 Mb/s". */
struct label units_show_brief_rate(double bits_per_second);

#endif
