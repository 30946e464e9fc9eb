/* Standing in for a function of the C library. */
#ifndef PRELOAD_TAKE_OVER_H
#define PRELOAD_TAKE_OVER_H

#include <dlfcn.h>

/* Defines the function that stands in for libc's. Inside it, REAL(name) is libc's. */
#define TAKE_OVER(type, name, ...)                                                      \
    __attribute__((visibility("default"))) type own_##name(__VA_ARGS__) __asm__(#name); \
    type own_##name(__VA_ARGS__)

#define REAL(name)                                     \
    __extension__({                                    \
        static __typeof__(own_##name) *real;           \
        if (!real)                                     \
            *(void **)&real = dlsym(RTLD_NEXT, #name); \
        real;                                          \
    })

#endif
