/* SPDX-License-Identifier: GPL-2.0-or-later
 *
 * The part of the dissector's target that takes RoCE, as in support/roce_frames.h. */
#ifndef FUZZ_ROCE_DISSECTION_H
#define FUZZ_ROCE_DISSECTION_H

#include <epan/column-info.h>
#include <epan/packet.h>
#include <stdint.h>

/* After the engine has started. The stand-in for Wireshark's dissectors belongs to that protocol.
 */
void roce_dissection_prepare(int protocol);

/* In two passes. */
void roce_dissection_run(epan_t *session, column_info *columns, const uint8_t *data, size_t size);

#endif
