/* A preloaded library that tells when libfabric takes a QP's queues over from libefa. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

typedef int query(void *qp, void *sends, void *receives, uint32_t size);
__attribute__((visibility("default"))) query efadv_query_qp_wqs;

int efadv_query_qp_wqs(void *qp, void *sends, void *receives, uint32_t size)
{
    void *symbol = dlsym(RTLD_NEXT, "efadv_query_qp_wqs");
    query *real;

    memcpy((void *)&real, (void *)&symbol, sizeof real);
    int error = real(qp, sends, receives, size);

    if (!error)
        (void)fputs("direct queues\n", stderr);
    return error;
}
