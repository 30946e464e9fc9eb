/* Lets the library read a configuration of any API version. */
#ifndef SRD_OBJECTS_CONFIG_H
#define SRD_OBJECTS_CONFIG_H

#include <srd/srd.h>

/* Returns the application's configuration in today's layout. It reads only the members that the
 * given api_version has, since an older program's struct ends there. The others are zero, which is
 * their default. A version that the library does not know stays, for srd_config_problem. */
struct srd_config srd_config_upgraded(const struct srd_config *given);

#endif
