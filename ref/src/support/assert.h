/* Assertions state libsrd's own invariants and the preconditions of its internal functions. What
 * comes from the network or from the application is never asserted: it is checked and refused.
 *
 * They are on where SRD_ASSERTIONS is defined, which is in the builds for tests and fuzzing.
 * Elsewhere a condition is still compiled, so that it cannot go stale, but it produces no code. */
#ifndef SRD_SUPPORT_ASSERT_H
#define SRD_SUPPORT_ASSERT_H

#ifdef SRD_ASSERTIONS
#undef NDEBUG /* Optimised builds define it, and those for tests are optimised too. */
#include <assert.h>
#define SRD_ASSERT(condition) assert(condition)
#else
#define SRD_ASSERT(condition) ((void)(0 && (condition)))
#endif

#endif
