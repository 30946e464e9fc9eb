/* What every fuzz target defines, and the helpers that it may use. */
#ifndef FUZZ_H
#define FUZZ_H

#include "common/error.h"

#include <stddef.h>
#include <stdint.h>

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* A target may define this. It runs once, before the engine forks. */
void fuzz_prepare(void);

/* Prints "FINDING cause: message" and aborts. Findings are grouped by `cause`, which is one word.
 */
_Noreturn void fuzz_found(const char *cause, const char *format, ...) G_GNUC_PRINTF(2, 3);

#define FUZZ_CHECK(holds, cause) ((holds) ? (void)0 : fuzz_found(cause, "%s", #holds))

/* Checks that a parser either succeeded, or failed with a message. Clears the error. */
void fuzz_check_outcome(bool succeeded, GError **error);

/* Returns the path of a file that holds these bytes until the next call. */
char *fuzz_file(const uint8_t *data, size_t size);

#endif
