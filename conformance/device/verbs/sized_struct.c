#include "objects.h"

int sized_struct_read(void *own, size_t own_size, const void *given, size_t size, size_t least)
{
    if (size < least)
        return EINVAL;
    for (size_t i = own_size; i < size; i++) {
        if (((const char *)given)[i])
            return EINVAL;
    }
    memset(own, 0, own_size);
    memcpy(own, given, size < own_size ? size : own_size);
    return 0;
}

int sized_struct_write(void *given, size_t size, const void *own, size_t own_size, size_t least)
{
    if (size < least)
        return EINVAL;
    memset(given, 0, size);
    memcpy(given, own, size < own_size ? size : own_size);
    return 0;
}
