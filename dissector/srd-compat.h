// SPDX-License-Identifier: GPL-2.0-or-later
// What differs between the releases of Wireshark from 4.0 on.
//
// Calls that 4.6 changed are not used at all: val_to_str, tvb_get_guint8, dissector_try_uint_new.
#ifndef SRD_COMPAT_H
#define SRD_COMPAT_H

#include <stdbool.h>

#include <glib.h>
#include <ws_version.h>

#define SRD_WIRESHARK_4_4 (WIRESHARK_VERSION_MAJOR > 4 || WIRESHARK_VERSION_MINOR >= 4)

// The type of a Boolean preference, and of what a heuristic returns.
#if SRD_WIRESHARK_4_4
typedef bool srd_ws_bool;
#else
typedef gboolean srd_ws_bool;
#endif

// The value of a field_info, which is a pointer from 4.2 on.
#if WIRESHARK_VERSION_MAJOR > 4 || WIRESHARK_VERSION_MINOR >= 2
#define SRD_FVALUE(info) ((info)->value)
#else
#define SRD_FVALUE(info) (&(info)->value)
#endif

#endif
