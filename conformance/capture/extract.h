/* Writes chosen frames, unchanged, to a new pcapng file. That appears only once it is complete. */
#ifndef CAPTURE_EXTRACT_H
#define CAPTURE_EXTRACT_H

#include "reader.h"

struct extract *extract_open(const char *path, GError **error);

/* Adds a frame unless it has just been added. Deferred frames, which the caller had held back, may
 * come in any order. They are written first, in the order of their numbers. */
void extract_add(struct extract *extract, uint64_t number, const struct frame *frame,
                 bool is_deferred);

/* Writes the file. */
bool extract_save(struct extract *extract, GError **error);
uint64_t extract_frames(const struct extract *extract);
void extract_free(struct extract *extract);

/* False once a frame could not be written. */
bool extract_check_writes(const struct extract *extract, GError **error);

#endif
