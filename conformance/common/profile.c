#include "profile.h"

#include <stddef.h>

const char *const profile_names[] = {"wire", "service", "roce", NULL};
const char *const completions_names[] = {"each", "drain", "none", NULL};
