/* The log of a test's requests, events and packets, from which its transcript and capture are
 * written afterwards. */
#ifndef TESTBED_JOURNAL_H
#define TESTBED_JOURNAL_H

#include "iut/iut.h"

/* With `has_own_format`, the IUT's packets are not SRD's, and are shown as bytes. */
struct journal *journal_new(bool has_own_format);
void journal_free(struct journal *journal);

/* `host` is a name that outlives the journal. `frame` is 0 unless it is a packet. */
void journal_call(struct journal *journal, const char *host, uint64_t frame,
                  const struct srdlab_request *request);
void journal_output(struct journal *journal, const char *host, uint64_t time, uint64_t frame,
                    const struct iut_output *output);
void journal_note(struct journal *journal, uint64_t time, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* `packet` is the very bytes of an earlier output, unless the network has changed them. */
void journal_drop(struct journal *journal, uint64_t time, const GBytes *packet, const char *cause,
                  const char *place);

char *journal_transcript(const struct journal *journal);

/* A host's last packets, requests and events, up to that frame or, if it is 0, that time. The
 * array is of struct exchange_event. */
GPtrArray *journal_exchange(const struct journal *journal, const char *host, uint64_t time,
                            uint64_t frame);

/* Writes the packets as that host saw them, so that frame numbers match those in the transcript. */
bool journal_write_capture(const struct journal *journal, const char *host,
                           const struct srdlab_address *address, const char *path, GError **error);

#endif
