/* The ioctl of a uverbs node. Its method INVOKE_WRITE carries the commands that older kernels took
 * by write(2). libibverbs falls back on those for every method that is refused as unknown. */
#include "command.h"
#include "iut/preload/take_over.h"

#include <errno.h>
#include <linux/userfaultfd.h>
#include <rdma/ib_user_ioctl_cmds.h>
#include <rdma/rdma_user_ioctl_cmds.h>
#include <stdarg.h>
#include <string.h>

enum {
    EFA_QUERY_MR = 1 << UVERBS_ID_NS_SHIFT, /* the method, and its attribute with the handle */
};

static const struct ib_uverbs_attr *find_attribute(const struct ib_uverbs_ioctl_hdr *header,
                                                   uint16_t id)
{
    static const struct ib_uverbs_attr absent;

    for (unsigned i = 0; i < header->num_attrs; i++) {
        if (header->attrs[i].attr_id == id)
            return &header->attrs[i];
    }
    return &absent;
}

static void *target_of(const struct ib_uverbs_attr *attribute)
{
    return (void *)(uintptr_t)attribute->data; /* NOLINT(performance-no-int-to-ptr) */
}

/* A short input is in the attribute itself. Returns false if it does not fit. */
static bool copy_in(const struct ib_uverbs_attr *attribute, void *to, size_t room)
{
    bool is_inline = attribute->len <= sizeof attribute->data;

    if (attribute->len > room)
        return false;
    memcpy(to, is_inline ? &attribute->data : target_of(attribute), attribute->len);
    return true;
}

/* Members that are newer than the driver become zeros. */
static void copy_out(const struct ib_uverbs_attr *attribute, const void *from, size_t size)
{
    if (attribute->len == 0)
        return;
    memset(target_of(attribute), 0, attribute->len);
    memcpy(target_of(attribute), from, size < attribute->len ? size : attribute->len);
}

static int invoke_write(struct context *context, const struct ib_uverbs_ioctl_hdr *header)
{
    const struct ib_uverbs_attr *core_in = find_attribute(header, UVERBS_ATTR_CORE_IN);
    const struct ib_uverbs_attr *core_out = find_attribute(header, UVERBS_ATTR_CORE_OUT);
    struct uverbs_command command = {
        .number = (uint32_t)find_attribute(header, UVERBS_ATTR_WRITE_CMD)->data,
        .core_size = core_in->len,
        .response_size = core_out->len,
    };
    struct uverbs_parts response;

    if (!copy_in(core_in, command.parts.core, sizeof command.parts.core) ||
        !copy_in(find_attribute(header, UVERBS_ATTR_UHW_IN), command.parts.driver,
                 sizeof command.parts.driver))
        return EOPNOTSUPP;
    int error = command_run(context, &command, &response);

    if (error)
        return error;
    copy_out(core_out, response.core, sizeof response.core);
    copy_out(find_attribute(header, UVERBS_ATTR_UHW_OUT), response.driver, sizeof response.driver);
    return 0;
}

/* It asks by which interconnects the card reaches a region. Zeros say that none is known. */
static int query_region(const struct ib_uverbs_ioctl_hdr *header)
{
    for (unsigned i = 0; i < header->num_attrs; i++) {
        if (header->attrs[i].attr_id != EFA_QUERY_MR)
            copy_out(&header->attrs[i], "", 0);
    }
    return 0;
}

static int run_method(struct context *context, const struct ib_uverbs_ioctl_hdr *header)
{
    if (header->object_id == UVERBS_OBJECT_DEVICE &&
        header->method_id == UVERBS_METHOD_INVOKE_WRITE)
        return invoke_write(context, header);
    if (header->object_id == UVERBS_OBJECT_MR && header->method_id == EFA_QUERY_MR)
        return query_region(header);
    return EPROTONOSUPPORT;
}

TAKE_OVER(int, ioctl, int descriptor, unsigned long request, ...)
{
    va_list arguments;

    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    struct context *context = request == RDMA_VERBS_IOCTL ? context_find(descriptor) : NULL;

    va_end(arguments);
    if ((uint32_t)request == UFFDIO_API)
        context_stop_watching();
    if (!context)
        return REAL(ioctl)(descriptor, request, argument);
    int error = run_method(context, argument);

    if (error)
        errno = error;
    return error ? -1 : 0;
}
