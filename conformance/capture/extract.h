/* Writes chosen frames, unchanged, to a new pcapng file. That appears only once it is complete. */
#ifndef CAPTURE_EXTRACT_H
#define CAPTURE_EXTRACT_H

#include "reader.h"

struct extract *extract_open(const char *path, GError **error);

/* A frame is taken once. One that is `overdue` belongs before those that are not, and is put in its
 * place among the others of its kind. */
void extract_add(struct extract *extract, uint64_t number, const struct frame *frame, bool overdue);

bool extract_save(struct extract *extract, GError **error);
uint64_t extract_frames(const struct extract *extract);
void extract_free(struct extract *extract);

/* False once a frame could not be written. */
bool extract_is_sound(const struct extract *extract, GError **error);

#endif
