/* The log of a test's requests, events and packets, from which its transcript, capture, ladder
 * diagram and plots are made afterwards. */
#ifndef TESTBED_JOURNAL_H
#define TESTBED_JOURNAL_H

#include "status.h"

struct journal_options {
    const struct host *hosts; /* they outlive the journal */
    unsigned host_count;
    const struct codec *codec;      /* NULL if the packets are shown as bytes */
    const struct vocabulary *words; /* for statuses */
    uint64_t extensions;            /* whose packet types are shown as such */
};

struct journal *journal_new(const struct journal_options *options);
void journal_free(struct journal *journal);

/* `frame` is 0 unless it is a packet. An output happens at the time on its host's clock. */
void journal_call(struct journal *journal, const struct host *host, uint64_t frame,
                  const struct srdlab_request *request);
void journal_output(struct journal *journal, const struct host *host, uint64_t frame,
                    const struct iut_output *output);
void journal_inferred(struct journal *journal, const struct host *host,
                      const struct iut_output *completion);
void journal_note(struct journal *journal, uint64_t time, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* `packet` is the very bytes of an earlier output, unless the network has changed them. */
void journal_drop(struct journal *journal, uint64_t time, const GBytes *packet, const char *cause,
                  const char *place);

char *journal_transcript(const struct journal *journal);

/* The last packets, requests and events of the finding's host up to the finding, and the packets
 * for that host that were dropped. The array is of struct exchange_event. */
GPtrArray *journal_exchange(const struct journal *journal, const struct finding *finding);

/* An array of struct history, for the packets and for the messages. */
GPtrArray *journal_histories(const struct journal *journal);

/* Writes the packets as that host saw them, so that frame numbers match those in the transcript. */
bool journal_write_capture(const struct journal *journal, const struct host *host, const char *path,
                           GError **error);

#endif
