/* Publishing is a PUT with "If-None-Match: *", which the store refuses with 412 if the key exists.
 *
 * A 412 does not prove that a rival won: it is also the answer to the repeat of a PUT whose reply
 * was lost, and libcurl or a proxy can repeat one unseen. So each PUT carries a token of its own as
 * metadata, and after a 412 the object says whose it is. */
#include "storage/s3_store.h"

static const fm_s3_header if_absent = {"if-none-match", "*"};

/* One that ignores the condition would let two writers both believe that they had won. */
static fm_status refuse_store(const fm_s3_store *store, fm_error *err)
{
    const fm_s3_settings *settings = &store->client.settings;
    return FM_FAIL(err, FM_UNSUPPORTED,
                   "%s://%s does not honour If-None-Match, so two writers could overwrite each "
                   "other's commits; if nothing else writes to this table meanwhile, pass "
                   "--option " FM_S3_SINGLE_WRITER_KEY "=true",
                   settings->scheme, settings->host);
}

/* Creates one key twice. Only its creator removes it, so probes at the same time do no harm. */
static fm_status probe(fm_s3_store *store, fm_error *err)
{
    fm_s3_client *client = &store->client;
    fm_s3_request put;
    fm_status status = FM_OK;
    bool is_ours = false;
    for (int i = 0; status == FM_OK && i < 2; i++) {
        put = (fm_s3_request){"PUT", store->probe_path, "write", .headers = {if_absent},
                              .outlasts_cancel = true};
        status = fm_s3_send(client, &put, 1, err);
        fm_s3_requests_release(&put, 1);
        if (status != FM_OK || put.reply.status == FM_HTTP_PRECONDITION_FAILED)
            break;
        if (put.reply.status != FM_HTTP_NOT_IMPLEMENTED)
            status = fm_s3_check(client, &put, err);
        is_ours |= fm_s3_succeeded(&put.reply);
        if (status == FM_OK && (i == 1 || !is_ours))
            status = refuse_store(store, err);
    }
    fm_error ignored;
    if (is_ours)
        (void)fm_s3_do(
            store, (fm_s3_request){"DELETE", store->probe_path, "delete", .outlasts_cancel = true},
            &ignored);
    return status;
}

fm_status fm_s3_check_writable(fm_s3_store *store, fm_error *err)
{
    fm_status status = FM_OK;
    pthread_mutex_lock(&store->probe_lock);
    if (store->probe_path)
        status = fm_context_check(store->storage.ctx, err);
    if (store->probe_path && status == FM_OK)
        status = probe(store, err);
    if (status == FM_OK)
        store->probe_path = NULL;
    pthread_mutex_unlock(&store->probe_lock);
    return status;
}

/* A store may drop metadata, and then the bytes decide. */
static fm_status find_owner(fm_outcome *outcome, fm_s3_client *client, const char *path,
                            fm_bytes bytes, const char *token, fm_error *err)
{
    fm_s3_request get = {"GET", path, "see who wrote", .outlasts_cancel = true};
    fm_status status = fm_s3_perform(client, &get, 1, err);
    bool is_ours = fm_bytes_equal(fm_buf_view(&get.reply.body), bytes) &&
                   (!*get.reply.writer || strcmp(get.reply.writer, token) == 0);
    fm_s3_requests_release(&get, 1);
    *outcome = status != FM_OK ? FM_OUTCOME_UNKNOWN : is_ours ? FM_OUTCOME_WON : FM_OUTCOME_LOST;
    return status == FM_NOT_FOUND ? (err->status = FM_IO) : status;
}

fm_status fm_s3_publish(fm_outcome *outcome, fm_storage *storage, const char *path, fm_bytes bytes,
                        fm_error *err)
{
    fm_s3_store *store = (fm_s3_store *)storage;
    fm_s3_client *client = &store->client;
    char token[FM_UUID_SIZE];
    fm_context_uuid(token, storage->ctx);
    fm_s3_request put = {"PUT",         path,
                         "publish",     .headers = {{FM_S3_WRITER_HEADER, token}},
                         .body = bytes, .outlasts_cancel = true};
    *outcome = FM_OUTCOME_LOST;
    FM_TRY(fm_s3_check_writable(store, err));
    if (client->settings.is_single_writer) {
        bool exists;
        FM_TRY(fm_storage_exists(&exists, storage, path, err));
        if (exists)
            return FM_OK;
    } else {
        put.headers[1] = if_absent;
    }
    fm_status status = fm_s3_send(client, &put, 1, err);
    fm_s3_requests_release(&put, 1);
    if (status == FM_OK && put.reply.status == FM_HTTP_PRECONDITION_FAILED)
        return find_owner(outcome, client, path, bytes, token, err);
    if (status == FM_OK)
        status = fm_s3_check(client, &put, err);
    if (status == FM_OK)
        *outcome = FM_OUTCOME_WON;
    if (status == FM_OK || !put.attempts)
        return status;
    /* Even a plain refusal may be the answer to a repeat, and the caller deletes what a lost object
     * names. If the object is not there, a PUT that is in doubt may yet be on its way. */
    fm_error ignored;
    if (find_owner(outcome, client, path, bytes, token, &ignored) == FM_OK &&
        (put.is_in_doubt || *outcome == FM_OUTCOME_WON))
        return FM_OK;
    *outcome = put.is_in_doubt ? FM_OUTCOME_UNKNOWN : FM_OUTCOME_LOST;
    return status;
}
