/* Reads the current input as a series of numbers. Past its end they are zeros. */
#ifndef FUZZ_INPUT_H
#define FUZZ_INPUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

void input_start(const uint8_t *data, size_t size);
bool input_has_ended(void);

/* Takes a number of that many bytes. */
uint64_t input_take(size_t size);

/* Takes a number that is usually small, but can have any value. */
uint64_t input_number(void);

#endif
