#include "api/call.h"

#include "storage/router.h"

fm_status fm_take_options(void *ours, size_t size_bytes, const void *theirs, fm_error *err)
{
    memset(ours, 0, size_bytes);
    if (!theirs)
        return FM_OK;
    size_t given_bytes = *(const size_t *)theirs;
    if (given_bytes < sizeof(size_t))
        return FM_FAIL(err, FM_INVALID, "the options have no size; start them with FM_INIT");
    if (given_bytes > size_bytes)
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "the options are of a release after this library's, " FM_VERSION_TEXT);
    memcpy(ours, theirs, given_bytes);
    return FM_OK;
}

fm_status fm_require(const void *argument, const char *what, fm_error *err)
{
    return argument ? FM_OK : FM_FAIL(err, FM_INVALID, "%s must be given", what);
}

fm_status fm_take_names(fm_names *out, const char *const *items, size_t count, const char *what,
                        fm_error *err)
{
    for (size_t i = 0; i < count; i++)
        if (!items || !items[i])
            return FM_FAIL(err, FM_INVALID, "item %zu of %s is null", i, what);
    *out = (fm_names){(const char **)items, count};
    return FM_OK;
}

fm_status fm_take_buffer(fm_bytes *out, const fm_buffer *buffer, fm_error *err)
{
    if (!buffer || (!buffer->data && buffer->size_bytes))
        return FM_FAIL(err, FM_INVALID, "the bytes must be given");
    *out = (fm_bytes){buffer->data, buffer->size_bytes};
    return FM_OK;
}

fm_status fm_report_new(fm_report **out, fm_context *ctx, fm_error *err)
{
    FM_TRY(FM_NEW(*out, ctx, 1, err));
    (*out)->arena.ctx = fm_context_retain(ctx);
    (*out)->json.arena = &(*out)->arena;
    return FM_OK;
}

fm_status fm_report_hand_over(fm_report **report, fm_report *made, fm_status status)
{
    if (status == FM_OK && report)
        *report = made;
    else
        fm_report_free(made);
    return status;
}

fm_status fm_call(fm_report **report, fm_table *table, fm_call_fn work, const void *request,
                  fm_error *err)
{
    FM_DEFAULT_ERROR(err);
    if (report)
        *report = NULL;
    fm_report *made;
    FM_TRY(fm_require(table, "the table", err));
    FM_TRY(fm_report_new(&made, table->ctx, err));
    fm_run run;
    fm_run_begin(&run, table, false);
    fm_status status = work(&made->json, &run, request, err);
    if (status == FM_OK && report && made->json.failed)
        status = run.has_written ? FM_FAIL(err, FM_COMMIT_UNKNOWN,
                                           "the table was changed, but then: out of memory")
                                 : fm_no_memory(err);
    fm_run_end(&run);
    if (status != FM_OK) /* the next call may follow the repair of a file */
        fm_storage_forget_fetched(table->storage);
    return fm_report_hand_over(report, made, status);
}

static fm_status write_to_user(fm_sink *sink, fm_bytes bytes, fm_error *err)
{
    const fm_user_sink *user = (const fm_user_sink *)sink;
    if (!user->write(user->user, bytes.data, bytes.size))
        return FM_FAIL(err, FM_IO, "the output could not be written");
    return FM_OK;
}

fm_user_sink fm_user_sink_of(fm_write_fn write, void *user)
{
    static const fm_sink_ops ops = {.write = write_to_user};
    return (fm_user_sink){{&ops}, write, user};
}
