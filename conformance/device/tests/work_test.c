/* Posting and polling keep the contracts of <srd/srd.h>. */
#include "app.h"

#include <srd/trap.h>
#include <unistd.h>

static struct fixture near;
static struct fixture far;
static struct app *a;
static struct app *b;

static void begin(void)
{
    near = fixture_start(NULL);
    far = fixture_start(NULL);
    a = app_open(&near);
    b = app_open(&far);
    app_join(a, b);
}

static void finish(void)
{
    app_close(a);
    app_close(b);
    fixture_stop(&near);
    fixture_stop(&far);
}

static enum srd_status status_of(struct srd_send_wr wr)
{
    OK(srd_post_send(a->qp, &wr));
    return app_next(a->cq).status;
}

Test(work, a_message_is_gathered_and_scattered_and_described, .init = begin)
{
    struct srd_sge from[] = {{a->own.memory, 2, a->own.key}, {a->own.memory + 4, 3, a->own.key}};
    struct srd_sge to[] = {app_sge(b, 0), app_sge(b, 1), app_sge(b, 2)};
    struct srd_send_wr wr = app_wr(a, SRD_OP_SEND, 1, from);

    memcpy(a->memory, "ab..cde", sizeof "ab..cde");
    to[0].length = 1;
    to[1].length = 3;
    wr.sge_count = 2;
    wr.has_immediate = true;
    wr.immediate = 0xFEEDF00D;
    OK(srd_post_recv(b->qp, UINT64_MAX, to, 3));
    OK(status_of(wr));
    struct srd_completion got = app_next(b->cq);

    HOLDS(got.id == UINT64_MAX && got.opcode == SRD_OP_RECV && got.length == 5);
    HOLDS(got.qp_context == b && got.qp_number == b->own.qp && !got.qp_destroyed);
    HOLDS(got.has_immediate && got.immediate == wr.immediate && !got.unsolicited);
    HOLDS(got.ah == b->ah && got.src_qp == a->own.qp && got.source.port == a->own.address.port);
    OK(strcmp((char *)app_buffer(b, 0), "a"));
    OK(strcmp((char *)app_buffer(b, 1), "bcd"));
    OK(strcmp((char *)app_buffer(b, 2), "e"));
    finish();
}

Test(work, posting_and_polling_do_not_wait_for_the_device, .init = begin)
{
    struct srd_send_wr wr = app_wr(a, SRD_OP_SEND, 1, NULL);
    char text[] = "inline";
    struct srd_completion got;

    wr.inline_data = text;
    wr.inline_size = sizeof text;
    process_stop(near.pid);
    OK(srd_post_send(a->qp, &wr));
    EQUAL(srd_cq_poll(a->cq, &got, 1), 0);
    text[0] = 'X';
    OK(app_receive(b, 0));
    OK(kill(near.pid, SIGCONT));
    OK(app_next(b->cq).status);
    OK(strcmp((char *)b->memory, "inline"));
    finish();
}

Test(work, only_registered_memory_is_reached, .init = begin)
{
    struct app *neighbour = app_open(&near);
    struct srd_sge sge = app_sge(a, APP_DEPTH - 1);
    struct srd_send_wr wr = app_wr(a, SRD_OP_WRITE, APP_DEPTH - 1, &sge);

    memset(a->memory, 1, APP_MEMORY);
    wr.remote_address++;
    EQUAL(status_of(wr), SRD_BAD_RKEY);
    wr.remote_address = b->own.memory - 1;
    EQUAL(status_of(wr), SRD_BAD_RKEY);
    wr.remote_address++;
    OK(srd_region_register(b->pd, b->own.memory, APP_MEMORY, SRD_REMOTE_READ, &wr.rkey));
    EQUAL(status_of(wr), SRD_BAD_RKEY);
    wr.opcode = SRD_OP_READ;
    sge.address++;
    EQUAL(status_of(wr), SRD_INVALID_LKEY);
    sge = app_sge(neighbour, 0);
    EQUAL(status_of(wr), SRD_INVALID_LKEY);
    sge = app_sge(a, 0);
    OK(status_of(wr));
    HOLDS(is_filled(a->memory, APP_BUFFER_SIZE, 0));
    OK(app_receive(b, 0));
    OK(srd_region_deregister(b->pd, b->own.key));
    OK(app_post(a, SRD_OP_SEND, 1));
    EQUAL(app_next(b->cq).status, SRD_INVALID_LKEY);
    HOLDS(is_filled(b->memory, APP_MEMORY, 0));
    app_close(neighbour);
    finish();
}

Test(work, a_region_that_is_not_mapped_fails_its_wr_only, .init = begin)
{
    struct srd_sge sge = {.address = 1, .length = APP_BUFFER_SIZE};

    OK(srd_region_register(a->pd, sge.address, sge.length, APP_ACCESS, &sge.key));
    EQUAL(status_of(app_wr(a, SRD_OP_SEND, 0, &sge)), SRD_INTERNAL);
    EQUAL(status_of(app_wr(a, SRD_OP_READ, 0, &sge)), SRD_INTERNAL);
    app_exchange(a, b);
    finish();
}

Test(work, a_queue_slot_is_freed_by_polling_and_not_before, .init = begin)
{
    app_new_qp(a, (struct srd_qp_config){.send_depth = 3});
    app_new_qp(b, (struct srd_qp_config){.recv_depth = 3});
    app_join(a, b);
    for (uint64_t id = 0; id < 3; id++) {
        OK(app_receive(b, id));
        OK(app_post(a, SRD_OP_SEND, id));
    }
    AWAIT(srd_device_counters(a->device)->send_wrs == 3);
    EQUAL(app_post(a, SRD_OP_SEND, 3), ENOMEM);
    EQUAL(app_receive(b, 3), ENOMEM);
    app_next(a->cq);
    app_next(b->cq);
    OK(app_post(a, SRD_OP_SEND, 3));
    OK(app_receive(b, 3));
    EQUAL(app_post(a, SRD_OP_SEND, 4), ENOMEM);
    EQUAL(app_receive(b, 4), ENOMEM);
    finish();
}

Test(work, a_cq_smaller_than_its_completions_loses_none, .init = begin)
{
    OK(srd_cq_create(b->device, 1, &b->cq));
    app_new_qp(b, (struct srd_qp_config){0});
    app_join(a, b);
    for (uint64_t id = 0; id < APP_DEPTH; id++) {
        OK(app_receive(b, id));
        OK(app_post(a, SRD_OP_SEND, id));
    }
    for (uint64_t id = 0; id < APP_DEPTH; id++)
        OK(app_next(a->cq).status);
    for (uint64_t id = 0; id < APP_DEPTH; id++)
        EQUAL(app_next(b->cq).id, id);
    HOLDS(app_has_no_completion(b));
    finish();
}

Test(work, completions_outlast_their_qp_and_spare_its_successor, .init = begin)
{
    OK(app_receive(b, 0));
    OK(app_receive(b, 1));
    OK(status_of(app_wr(a, SRD_OP_SEND, 0, NULL)));
    srd_qp_destroy(b->qp);
    app_new_qp(b, (struct srd_qp_config){.number = b->own.qp, .recv_depth = 1});
    OK(app_receive(b, 2));
    for (uint64_t id = 0; id < 2; id++) {
        struct srd_completion got = app_next(b->cq);

        HOLDS(got.id == id && got.qp_destroyed && got.qp_context == b);
        EQUAL(got.status, id == 0 ? SRD_SUCCESS : SRD_FLUSHED);
    }
    EQUAL(app_receive(b, 3), ENOMEM);
    finish();
}

/* Returns how many the peer took before it said RNR. */
static int write_unsolicited(int most)
{
    struct srd_send_wr wr = app_wr(a, SRD_OP_WRITE, 0, NULL);
    int taken = 0;

    wr.has_immediate = true;
    OK(srd_qp_set_rnr_retry(a->qp, 0));
    while (taken < most && status_of(wr) == SRD_SUCCESS)
        taken++;
    return taken;
}

Test(work, unsolicited_completions_are_bounded_and_outlast_their_qp, .init = begin)
{
    const int depth = 8;

    OK(srd_cq_create(b->device, (uint32_t)depth, &b->cq));
    app_new_qp(a, (struct srd_qp_config){.unsolicited = true});
    app_new_qp(b, (struct srd_qp_config){.unsolicited = true, .context = &far});
    app_join(a, b);
    EQUAL(write_unsolicited(APP_DEPTH), 2 * depth);
    struct srd_completion got = app_next(b->cq);

    HOLDS(got.unsolicited && got.id == 0 && got.qp_context == &far && !got.qp_destroyed);
    srd_qp_destroy(b->qp);
    app_new_qp(b, (struct srd_qp_config){.unsolicited = true, .number = b->own.qp, .context = b});
    for (int i = 1; i < 2 * depth; i++) {
        got = app_next(b->cq);
        HOLDS(got.qp_destroyed);
        HOLDS(got.qp_context == &far);
    }
    EQUAL(write_unsolicited(1), 1);
    got = app_next(b->cq);
    HOLDS(got.qp_context == b && !got.qp_destroyed);
    finish();
}

Test(work, bad_posts_are_refused_and_leave_the_client_attached, .init = begin)
{
    struct srd_sge sges[SRD_MAX_RECV_SGE + 1] = {{0}};
    struct srd_send_wr wr = app_wr(a, SRD_OP_RECV, 0, sges);

    EQUAL(srd_post_send(a->qp, &wr), EINVAL);
    wr.opcode = SRD_OP_SEND;
    wr.sge_count = SRD_MAX_SEND_SGE + 1;
    EQUAL(srd_post_send(a->qp, &wr), EINVAL);
    wr = (struct srd_send_wr){.inline_data = a->memory, .inline_size = SRD_MAX_INLINE + 1};
    EQUAL(srd_post_send(a->qp, &wr), EINVAL);
    EQUAL(srd_post_recv(a->qp, 0, sges, SRD_MAX_RECV_SGE + 1), EINVAL);
    EQUAL(status_of((struct srd_send_wr){.ah = SRD_NO_AH}), SRD_INVALID_AH);
    OK(srd_qp_set_state(a->qp, SRD_QP_RESET));
    EQUAL(app_receive(a, 0), EINVAL);
    OK(srd_qp_set_state(a->qp, SRD_QP_INIT));
    OK(app_receive(a, 0));
    EQUAL(app_post(a, SRD_OP_SEND, 0), EINVAL);
    OK(srd_qp_set_state(a->qp, SRD_QP_ERROR));
    EQUAL(app_next(a->cq).status, SRD_FLUSHED);
    EQUAL(app_receive(a, 0), EINVAL);
    OK(srd_client_status(a->device));
    finish();
}

/* Nobody reads the notices, so the device can hold back only some of the WRs. */
Test(work, a_flush_finds_the_wrs_that_wait_behind_a_trap, .init = begin)
{
    const struct srd_trap all = {.opcodes = 1 << SRD_OP_SEND,
                                 .max_size = UINT32_MAX,
                                 .first = 1,
                                 .last = UINT64_MAX,
                                 .every = 1};
    struct srd_qp *first = a->qp;
    struct srd_cq *cq;
    int notices;

    OK(srd_traps_open(a->device, &notices));
    OK(srd_trap_set(a->device, 0, &all));
    OK(srd_cq_create(a->device, SRD_MAX_SEND_DEPTH, &cq));
    for (int destroys = 0; destroys < 2; destroys++) {
        app_new_qp(
            a, (struct srd_qp_config){cq, cq, .send_depth = SRD_MAX_SEND_DEPTH, .recv_depth = 1});
        for (int i = 0; i < SRD_MAX_SEND_DEPTH; i++)
            OK(app_post(a, SRD_OP_SEND, 0));
        if (destroys)
            srd_qp_destroy(a->qp);
        else
            OK(srd_qp_set_state(a->qp, SRD_QP_ERROR));
        for (int i = 0; i < SRD_MAX_SEND_DEPTH; i++)
            HOLDS(app_next(cq).status == SRD_FLUSHED);
    }
    a->qp = first;
    close(notices);
    finish();
}
