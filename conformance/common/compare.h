/* Orderings for sorting and searching. Each returns less than, equal to or more than 0. */
#ifndef COMMON_COMPARE_H
#define COMMON_COMPARE_H

#include <stdint.h>
#include <string.h>

static inline int compare_numbers(uint64_t a, uint64_t b)
{
    return (a > b) - (a < b);
}

/* For the elements of an array of uint64_t. */
static inline int compare_numbers_at(const void *a, const void *b)
{
    return compare_numbers(*(const uint64_t *)a, *(const uint64_t *)b);
}

/* For the elements of an array of strings. */
static inline int compare_strings_at(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

#endif
