/* The spec's words for packets, verdicts and statuses. */
#ifndef CODEC_DESCRIBE_H
#define CODEC_DESCRIBE_H

#include "wire.h"

/* "SEND"; or NULL if there is no such type. */
const char *wire_type_name(enum wire_type type);

/* The name, or the number if there is none. */
struct label wire_status_name(uint64_t status);
struct label wire_verdict_name(uint64_t verdict);

/* The same for the verdict of a packet of that type, where it may be `expired`. */
struct label wire_verdict_name_in(enum wire_type type, uint64_t verdict);

/* False if no status or verdict has that name. */
bool wire_status_named(const char *name, uint64_t *status);

/* One line. PSNs are relative unless `first_psn` is NEVER. */
void wire_describe(GString *line, const struct wire_packet *packet, uint64_t first_psn);

#endif
