/* The IUT of the profile `roce` when no other is given: Soft-RoCE, on Debian's kernel in QEMU.
 *
 * The same command runs again in that guest, where it reaches the device by a link, like a real
 * card. There it only prints JSON lines: a struct report_run, and then each result. The report is
 * made outside, so a test that crashes the kernel fails, and the rest go on in a new guest. */
#ifndef CLI_SOFT_ROCE_H
#define CLI_SOFT_ROCE_H

#include "report/formats/report.h"
#include "run_options.h"
#include "runner/session/worker_pool.h"

/* Whether the options ask for it, and this is not the guest already. */
bool soft_roce_needs_guest(const struct run_options *options);

/* Boots the guest. The caller owns `run`. NULL on error. */
struct soft_roce *soft_roce_open(const struct run_options *options, struct report_run **run,
                                 GError **error);

/* Takes NULL. */
void soft_roce_close(struct soft_roce *guest);

/* As worker_pool_run. */
bool soft_roce_collect(struct soft_roce *guest, const struct worker_pool_work *work,
                       GError **error);

/* The rest is for the guest. */

bool soft_roce_is_guest(const struct run_options *options);

/* The options, with those for the link added. */
struct run_options soft_roce_attach(const struct run_options *options);

void soft_roce_serve(struct session *session, const struct report_run *run,
                     const struct worker_pool_work *work);

#endif
