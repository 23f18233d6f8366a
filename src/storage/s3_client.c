/* Each call borrows a channel, which is a libcurl multi handle with its connections, and drives it
 * on the calling thread. So there are no threads of ours, and at most LANES requests per caller. */
#include "storage/s3_client.h"

#include <stdio.h>
#include <time.h>

#include "storage/s3_reply.h"
#include "storage/s3_transfer.h"

enum {
    LANES = 16,
    POLL_MS = 50, /* how soon a cancellation is seen */
    GRACE_MS = 1500,
    FIRST_BACKOFF_MS = 100,
    LONGEST_BACKOFF_MS = 5000,
    DELETE_PAUSE_MS = 2000
};

typedef struct lane {
    fm_s3_transfer transfer; /* its request is null while the lane is free */
    bool is_running;
    int64_t start_ms; /* of the next attempt */
    int64_t moved_ms;
} lane;

typedef struct fm_s3_channel {
    struct fm_s3_channel *next;
    CURLM *multi;
    lane lanes[LANES];
} channel;

static int64_t steady_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

fm_status fm_s3_client_init(fm_s3_client *client, fm_arena *arena, const fm_options *options,
                            fm_error *err)
{
    *client = (fm_s3_client){arena->ctx};
    FM_TRY(fm_s3_settings_read(&client->settings, arena, options, err));
    FM_TRY(fm_curl_load(&client->curl, err));
    FM_TRY(fm_crypto_load(&client->crypto, err));
    FM_TRY(fm_expat_load(&client->expat, err));
    pthread_mutex_init(&client->lock, NULL);
    return FM_OK;
}

void fm_s3_client_release(fm_s3_client *client)
{
    while (client->idle) {
        channel *c = client->idle;
        client->idle = c->next;
        for (size_t i = 0; i < LANES; i++)
            fm_s3_transfer_release(&c->lanes[i].transfer, client);
        client->curl.multi_cleanup(c->multi);
        fm_free(client->ctx, c);
    }
    pthread_mutex_destroy(&client->lock);
}

static fm_status borrow_channel(channel **out, fm_s3_client *client, fm_error *err)
{
    pthread_mutex_lock(&client->lock);
    *out = client->idle;
    if (*out)
        client->idle = (*out)->next;
    pthread_mutex_unlock(&client->lock);
    if (*out)
        return FM_OK;
    FM_TRY(FM_NEW(*out, client->ctx, 1, err));
    (*out)->multi = client->curl.multi_init();
    if (!(*out)->multi) {
        fm_free(client->ctx, *out);
        return fm_no_memory(err);
    }
    (void)client->curl.multi_setopt((*out)->multi, CURLMOPT_MAXCONNECTS, (long)LANES);
    return FM_OK;
}

typedef struct sending {
    fm_s3_client *client;
    channel *channel;
    fm_s3_request *requests;
    size_t count;
    size_t started;
    size_t answered;
    int64_t cancelled_ms; /* when that was first seen, or 0 */
} sending;

static void stop(sending *s, lane *l)
{
    if (l->is_running)
        s->client->curl.multi_remove_handle(s->channel->multi, l->transfer.handle);
    l->is_running = false;
}

static fm_status start(sending *s, lane *l, fm_error *err)
{
    FM_TRY(fm_s3_transfer_prepare(&l->transfer, s->client, err));
    if (s->client->curl.multi_add_handle(s->channel->multi, l->transfer.handle) != CURLM_OK)
        return fm_no_memory(err);
    l->transfer.request->attempts++;
    l->is_running = true;
    l->moved_ms = steady_ms();
    return FM_OK;
}

/* Frees the lane, or has it wait for another attempt. */
static fm_status conclude(sending *s, lane *l, CURLcode result, fm_error *err)
{
    fm_s3_request *request = l->transfer.request;
    FM_ASSERT(request);
    const fm_s3_reply *reply = &request->reply;
    stop(s, l);
    fm_status status = fm_s3_transfer_conclude(&l->transfer, s->client, result, err);
    /* The write that a 409 speaks of may be this one, which a proxy has sent twice. */
    request->is_in_doubt |=
        status != FM_OK || !reply->status || reply->status == FM_HTTP_CONFLICT ||
        (reply->status >= FM_HTTP_SERVER_ERROR && reply->status != FM_HTTP_NOT_IMPLEMENTED);
    FM_TRY(status);
    bool may_pass = fm_s3_reply_may_pass(reply);
    if (reply->status && !may_pass) {
        l->transfer.request = NULL;
        s->answered++;
        return FM_OK;
    }
    if (!may_pass || request->attempts >= s->client->settings.most_attempts)
        return fm_s3_check(s->client, request, err);
    uint64_t most_ms =
        FM_MIN((uint64_t)FIRST_BACKOFF_MS << FM_MIN(request->attempts - 1, 16), LONGEST_BACKOFF_MS);
    l->start_ms =
        steady_ms() + (int64_t)(most_ms / 2 + fm_context_random(s->client->ctx) % (most_ms / 2));
    return FM_OK;
}

static fm_status check_cancelled(sending *s, fm_error *err)
{
    fm_error unused;
    if (fm_context_check(s->client->ctx, &unused) == FM_OK)
        return FM_OK;
    if (!s->cancelled_ms)
        s->cancelled_ms = steady_ms();
    bool has_grace = s->requests[0].outlasts_cancel && steady_ms() - s->cancelled_ms < GRACE_MS;
    return has_grace ? FM_OK : fm_context_check(s->client->ctx, err);
}

static fm_status start_due(sending *s, fm_error *err)
{
    for (lane *l = s->channel->lanes; l < s->channel->lanes + LANES; l++) {
        if (!l->transfer.request && s->started < s->count) {
            l->transfer.request = &s->requests[s->started++];
            l->start_ms = 0;
        }
        if (l->transfer.request && !l->is_running && l->start_ms <= steady_ms())
            FM_TRY(start(s, l, err));
    }
    return FM_OK;
}

static fm_status conclude_ended(sending *s, fm_error *err)
{
    lane *lanes = s->channel->lanes;
    int left;
    for (CURLMsg *ended; (ended = s->client->curl.multi_info_read(s->channel->multi, &left));) {
        lane *l = lanes;
        while (l->transfer.handle != ended->easy_handle)
            l++;
        FM_TRY(conclude(s, l, ended->data.result, err));
    }
    int64_t now_ms = steady_ms();
    for (lane *l = lanes; l < lanes + LANES; l++) {
        if (l->transfer.has_moved)
            l->moved_ms = now_ms;
        l->transfer.has_moved = false;
        if (!l->is_running || now_ms - l->moved_ms < s->client->settings.timeout_ms)
            continue;
        (void)snprintf(l->transfer.problem, sizeof l->transfer.problem,
                       "the server was silent for %" PRId64 " ms (s3.connection.timeout)",
                       s->client->settings.timeout_ms);
        FM_TRY(conclude(s, l, CURLE_OPERATION_TIMEDOUT, err));
    }
    return FM_OK;
}

static fm_status drive(sending *s, fm_error *err)
{
    const fm_curl *curl = &s->client->curl;
    while (s->answered < s->count) {
        size_t answered = s->answered;
        int running;
        FM_TRY(check_cancelled(s, err));
        FM_TRY(start_due(s, err));
        CURLMcode code = curl->multi_perform(s->channel->multi, &running);
        FM_TRY(conclude_ended(s, err));
        if (code == CURLM_OK && s->answered == answered)
            code = curl->multi_poll(s->channel->multi, NULL, 0, POLL_MS, NULL);
        if (code != CURLM_OK)
            return FM_FAIL(err, FM_IO, "cannot %s %s: libcurl failed with the code %d",
                           s->requests[0].action, s->requests[0].path, (int)code);
    }
    return FM_OK;
}

/* A failed operation deletes each file that it wrote, and must not wait for a dead server once per
 * file. So an unanswered delete fails those that follow it closely. */
static bool deletes_are_paused(fm_s3_client *client)
{
    pthread_mutex_lock(&client->lock);
    bool paused = steady_ms() < client->no_deletes_until_ms;
    pthread_mutex_unlock(&client->lock);
    return paused;
}

fm_status fm_s3_send(fm_s3_client *client, fm_s3_request *requests, size_t count, fm_error *err)
{
    if (!count)
        return FM_OK;
    bool deletes = strcmp(requests[0].method, "DELETE") == 0;
    if (deletes && deletes_are_paused(client))
        return FM_FAIL(err, FM_IO, "cannot %s %s: %s has stopped answering", requests[0].action,
                       requests[0].path, client->settings.host);
    sending s = {client, .requests = requests, .count = count};
    FM_TRY(borrow_channel(&s.channel, client, err));
    fm_status status = drive(&s, err);
    for (lane *l = s.channel->lanes; l < s.channel->lanes + LANES; l++) {
        if (l->is_running) {
            l->transfer.request->is_in_doubt = true;
            l->transfer.request->reply.status = 0;
        }
        stop(&s, l);
        l->transfer.request = NULL;
    }
    pthread_mutex_lock(&client->lock);
    s.channel->next = client->idle;
    client->idle = s.channel;
    if (deletes && (status == FM_IO || status == FM_CANCELLED))
        client->no_deletes_until_ms = steady_ms() + DELETE_PAUSE_MS;
    pthread_mutex_unlock(&client->lock);
    return status;
}

fm_status fm_s3_perform(fm_s3_client *client, fm_s3_request *requests, size_t count, fm_error *err)
{
    FM_TRY(fm_s3_send(client, requests, count, err));
    for (size_t i = 0; i < count; i++)
        FM_TRY(fm_s3_check(client, &requests[i], err));
    return FM_OK;
}

void fm_s3_requests_release(fm_s3_request *requests, size_t count)
{
    for (size_t i = 0; i < count; i++)
        fm_buf_release(&requests[i].reply.body);
}
