/* Finding devices, and what they say of themselves. */
#include "fixture.h"

#include <criterion/redirect.h>
#include <infiniband/efadv.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* Their numbers, as digits. */
static const char *seen_with(const char *choice)
{
    static char digits[8];
    int count = -1;

    OK(setenv("SRDLAB_DEVICE", choice, true));
    struct ibv_device **list = ibv_get_device_list(&count);

    HOLDS(list);
    for (int i = 0; i < count; i++) {
        const char *name = ibv_get_device_name(list[i]);

        OK(strncmp(name, "efa_", strlen("efa_")));
        digits[i] = name[strlen("efa_")];
        EQUAL(ibv_get_device_index(list[i]), digits[i] - '0');
    }
    digits[count] = '\0';
    HOLDS(!list[count]);
    ibv_free_device_list(list);
    return digits;
}

Test(devices, the_environment_chooses_them, .init = cr_redirect_stderr)
{
    const char *const invalid[] = {"6", "-1", "0,", ",0", "0 1", "efa_0"};

    cr_assert_str_eq(seen_with(""), "012345");
    cr_assert_str_eq(seen_with("2,0,2"), "02");
    cr_assert_str_eq(seen_with("2"), "2");
    OK(setenv("OMPI_COMM_WORLD_RANK", "8", true));
    cr_assert_str_eq(seen_with("rank"), "2");
    for (size_t i = 0; i < sizeof invalid / sizeof *invalid; i++)
        cr_assert_str_eq(seen_with(invalid[i]), "", "%s", invalid[i]);
    (void)fflush(stderr);
    cr_assert_stderr_eq_str(
        "srdlab: SRDLAB_DEVICE takes 'rank', or numbers from 0 to 5 with commas "
        "between them\n");
}

Test(devices, have_the_identity_and_limits_of_efa)
{
    struct ibv_context *context = device_open(0);
    struct ibv_device_attr_ex all;
    struct efadv_device_attr efa;
    struct stat node;

    OK(ibv_query_device_ex(context, NULL, &all));
    EQUAL(all.orig_attr.vendor_id, 0x1d0f);
    EQUAL(all.orig_attr.vendor_part_id, 0xefa1);
    EQUAL(all.orig_attr.node_guid, ibv_get_device_guid(context->device));
    EQUAL(all.orig_attr.phys_port_cnt, 1);
    EQUAL(all.orig_attr.max_qp_wr, 4096);
    EQUAL(all.orig_attr.max_cqe, 32768);
    EQUAL(all.orig_attr.max_sge_rd, 1);
    EQUAL(all.orig_attr.atomic_cap, IBV_ATOMIC_NONE);
    OK(efadv_query_device(context, &efa, sizeof efa));
    EQUAL(efa.max_sq_wr, 4096);
    EQUAL(efa.max_rq_wr, 32768);
    EQUAL(efa.max_sq_sge, 2);
    EQUAL(efa.max_rq_sge, 3);
    EQUAL(efa.inline_buf_size, MAX_INLINE);
    EQUAL(efa.max_rdma_size, 1 << 30);
    EQUAL(efa.device_caps,
          0x7 | (libefa_has(RDMA_WRITES) ? 0x8 : 0) | (libefa_has(UNSOLICITED_WRITES) ? 0x10 : 0));
    OK(stat("/dev/infiniband/uverbs0", &node));
    HOLDS(S_ISCHR(node.st_mode));
    OK(access("/dev/infiniband/uverbs0", R_OK | W_OK));
    OK(access(context->device->ibdev_path, R_OK));
    OK(ibv_close_device(context));
}

Test(devices, have_one_port_with_one_gid_and_one_pkey)
{
    struct ibv_port_attr port;
    struct ibv_gid_entry entries[2];
    union ibv_gid gid;
    __be16 pkey;

    pair_open(IBV_QPT_DRIVER);
    OK(ibv_query_port(here.context, 1, &port));
    EQUAL(port.state, IBV_PORT_ACTIVE);
    EQUAL(port.active_mtu, IBV_MTU_4096);
    EQUAL(port.max_msg_sz, MAX_SEND);
    EQUAL(port.gid_tbl_len, 1);
    EQUAL(ibv_query_port(here.context, 0, &port), EINVAL);
    EQUAL(ibv_query_port(here.context, 2, &port), EINVAL);
    memset(&port, 0, sizeof port);
    OK((ibv_query_port)(here.context, 1, (struct _compat_ibv_port_attr *)&port));
    EQUAL(port.max_msg_sz, MAX_SEND);

    gid = end_gid(&here);
    HOLDS(memcmp(gid.raw, end_gid(&there).raw, sizeof gid) != 0);
    EQUAL(ibv_query_gid_table(here.context, entries, 2, 0), 1);
    OK(memcmp(entries[0].gid.raw, gid.raw, sizeof gid));
    EQUAL(ibv_query_gid_table(here.context, entries, 0, 0), -EINVAL);
    EQUAL(ibv_query_gid(here.context, 1, 1, &gid), -1);
    EQUAL(ibv_query_gid(here.context, 2, 0, &gid), -1);

    OK(ibv_query_pkey(here.context, 1, 0, &pkey));
    EQUAL(pkey, 0xFFFF);
    EQUAL(ibv_get_pkey_index(here.context, 1, pkey), 0);
    EQUAL(ibv_get_pkey_index(here.context, 1, 1), -1);
    EQUAL(ibv_query_pkey(here.context, 1, 1, &pkey), -1);
    pair_close();
}
