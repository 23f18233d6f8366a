#include "storage/s3_transfer.h"

#include <stdio.h>

#include "base/ceiling.h"
#include "storage/s3_address.h"
#include "storage/s3_reply.h"

enum {
    CONNECT_TIMEOUT_MS = 10000,
    BUFFER_BYTES = 256 << 10,
    LARGEST_XML_BYTES = 32 << 20 /* a thousand keys, encoded, are 3 MB */
};

/* NOLINTNEXTLINE(readability-non-const-parameter): libcurl's signature */
static size_t on_header(char *line, size_t one, size_t size, void *state)
{
    (void)one;
    fm_s3_transfer *transfer = state;
    transfer->has_moved = true;
    fm_s3_reply_take_header(&transfer->request->reply, (fm_bytes){(const uint8_t *)line, size});
    return size;
}

/* Taking less than was given stops the transfer. */
static size_t on_body(char *bytes, size_t one, size_t size, void *state)
{
    (void)one;
    fm_s3_transfer *transfer = state;
    const fm_s3_request *request = transfer->request;
    fm_s3_reply *reply = &transfer->request->reply;
    transfer->has_moved = true;
    bool is_object =
        fm_s3_succeeded(reply) && !request->query && strcmp(request->method, "GET") == 0;
    if (is_object && request->range.size_bytes) {
        transfer->is_too_long = size > request->range.size_bytes - reply->filled_bytes;
        if (transfer->is_too_long)
            return 0;
        memcpy(request->range.into + reply->filled_bytes, bytes, size);
        reply->filled_bytes += size;
        return size;
    }
    transfer->is_too_long = reply->body.size > (is_object ? fm_ceiling_bytes(reply->body.ctx)
                                                          : (size_t)LARGEST_XML_BYTES);
    fm_buf_append(&reply->body, bytes, size);
    return transfer->is_too_long || reply->body.failed ? 0 : size;
}

static size_t give_body(char *into, size_t one, size_t room, void *state)
{
    (void)one;
    fm_s3_transfer *transfer = state;
    fm_bytes body = transfer->request->body;
    size_t size = FM_MIN(room, body.size - transfer->sent_bytes);
    if (size)
        memcpy(into, body.data + transfer->sent_bytes, size);
    transfer->sent_bytes += size;
    transfer->has_moved = true;
    return size;
}

/* libcurl starts again by itself when a kept connection closes without a reply, though the server
 * may have done the work. */
static int rewind_body(void *state, curl_off_t offset, int origin)
{
    fm_s3_transfer *transfer = state;
    transfer->request->is_in_doubt = true;
    transfer->sent_bytes = 0;
    return offset == 0 && origin == SEEK_SET ? CURL_SEEKFUNC_OK : CURL_SEEKFUNC_FAIL;
}

/* Gives the URL, and the header lines. */
static fm_status compose(fm_buf *url, fm_buf *lines, const fm_s3_client *client,
                         const fm_s3_request *request, fm_error *err)
{
    const fm_s3_settings *settings = &client->settings;
    fm_arena arena = {.ctx = client->ctx};
    fm_buf host = {.ctx = client->ctx};
    fm_buf path = {.ctx = client->ctx};
    fm_s3_address address;
    fm_status status;
    FM_CHECK(fm_s3_address_parse(&address, &arena, request->path, err));
    if (request->is_for_bucket)
        address.key = "";
    else if (!*address.key)
        FM_CHECK(FM_FAIL(err, FM_INVALID, "%s is a bucket; name a file in it", request->path));
    fm_s3_put_host(&host, settings, address.bucket);
    fm_s3_put_path(&path, settings, address);
    fm_s3_message message = {request->method, fm_buf_text(&host), fm_buf_text(&path),
                             request->query ? request->query : "", .body = request->body};
    memcpy(message.headers, request->headers, sizeof request->headers);
    char range[64];
    if (request->range.size_bytes) {
        (void)snprintf(range, sizeof range, "bytes=%" PRIu64 "-%" PRIu64, request->range.offset,
                       request->range.offset + request->range.size_bytes - 1);
        message.headers[FM_S3_MOST_HEADERS - 1] = (fm_s3_header){"range", range};
    }
    FM_CHECK(fm_s3_sign(lines, &client->crypto, settings, &message, fm_context_now_ms(client->ctx),
                        err));
    fm_buf_printf(lines, "Expect:%c", 0); /* or each upload would wait a round trip for leave */
    fm_buf_printf(url, "%s://%s%s%s%s%c", settings->scheme, message.host, message.path,
                  request->query ? "?" : "", message.query, 0);
    if (host.failed || path.failed || url->failed || lines->failed)
        status = fm_no_memory(err);
done:
    fm_buf_release(&host);
    fm_buf_release(&path);
    fm_arena_release(&arena);
    return status;
}

static bool list_headers(fm_s3_transfer *transfer, const fm_curl *curl, const fm_buf *lines)
{
    curl->slist_free_all(transfer->headers);
    transfer->headers = NULL;
    for (size_t at = 0; at < lines->size; at += strlen((const char *)lines->data + at) + 1) {
        struct curl_slist *longer =
            curl->slist_append(transfer->headers, (const char *)lines->data + at);
        if (!longer)
            return false;
        transfer->headers = longer;
    }
    return true;
}

static bool has_system_bundle(const fm_curl *curl, CURL *handle)
{
#if CURL_AT_LEAST_VERSION(7, 84, 0)
    const char *path = NULL;
    return curl->easy_getinfo(handle, CURLINFO_CAINFO, &path) == CURLE_OK && path;
#else
    (void)curl, (void)handle;
    return false;
#endif
}

/* libcurl's defaults verify the certificate and the host's name, and follow no redirect. */
static bool set_options(fm_s3_transfer *transfer, const fm_s3_client *client, const char *url)
{
#define SET(option, value)                                                                         \
    (client->curl.easy_setopt(transfer->handle, CURLOPT_##option, (value)) == CURLE_OK)
    const fm_s3_request *request = transfer->request;
    const char *bundle = client->settings.ca_bundle;
    client->curl.easy_reset(transfer->handle);
    /* A bundle replaces the folder of certificates, which not every build has. With both, libcurl
     * parses the bundle anew for each connection, in some 30 ms. */
    if (bundle || has_system_bundle(&client->curl, transfer->handle))
        (void)SET(CAPATH, NULL);
    (void)SET(BUFFERSIZE, (long)BUFFER_BYTES);
    bool has_body = request->method[0] == 'P';
    return SET(URL, url) && SET(PATH_AS_IS, 1L) && SET(CUSTOMREQUEST, request->method) &&
           SET(NOBODY, (long)(strcmp(request->method, "HEAD") == 0)) &&
           (!has_body ||
            (SET(UPLOAD, 1L) && SET(INFILESIZE_LARGE, (curl_off_t)request->body.size))) &&
           SET(HTTPHEADER, transfer->headers) && SET(USERAGENT, "floodmark/" FM_VERSION_TEXT) &&
           SET(HTTP_VERSION, (long)CURL_HTTP_VERSION_1_1) && SET(NOSIGNAL, 1L) &&
           SET(CONNECTTIMEOUT_MS, (long)CONNECT_TIMEOUT_MS) && (!bundle || SET(CAINFO, bundle)) &&
           SET(ERRORBUFFER, transfer->problem) && SET(HEADERFUNCTION, on_header) &&
           SET(HEADERDATA, transfer) && SET(WRITEFUNCTION, on_body) && SET(WRITEDATA, transfer) &&
           SET(READFUNCTION, give_body) && SET(READDATA, transfer) &&
           SET(SEEKFUNCTION, rewind_body) && SET(SEEKDATA, transfer);
#undef SET
}

fm_status fm_s3_transfer_prepare(fm_s3_transfer *transfer, const fm_s3_client *client,
                                 fm_error *err)
{
    fm_s3_request *request = transfer->request;
    fm_buf_release(&request->reply.body);
    request->reply = (fm_s3_reply){.body.ctx = client->ctx};
    *transfer = (fm_s3_transfer){transfer->handle ? transfer->handle : client->curl.easy_init(),
                                 request, transfer->headers};
    fm_buf url = {.ctx = client->ctx};
    fm_buf lines = {.ctx = client->ctx};
    fm_status status = compose(&url, &lines, client, request, err);
    if (status == FM_OK && !(transfer->handle && list_headers(transfer, &client->curl, &lines) &&
                             set_options(transfer, client, (const char *)url.data)))
        status = fm_no_memory(err);
    fm_buf_release(&url);
    fm_buf_release(&lines);
    return status;
}

fm_status fm_s3_transfer_conclude(fm_s3_transfer *transfer, const fm_s3_client *client,
                                  CURLcode result, fm_error *err)
{
    fm_s3_request *request = transfer->request;
    fm_s3_reply *reply = &request->reply;
    FM_TRY(fm_buf_status(&reply->body, err));
    fm_status status = fm_check_ceiling(client->ctx, "the file", reply->body.size, 1, err);
    FM_TRY(FM_WRAP(err, status, "reading %s", request->path));
    if (transfer->is_too_long)
        return FM_FAIL(err, FM_IO, "cannot %s %s: the server sent more than was asked for",
                       request->action, request->path);
    /* A server that refuses an upload may hang up before it has all been sent. */
    if (result == CURLE_OK || (result == CURLE_SEND_ERROR && reply->status >= FM_HTTP_BAD_REQUEST))
        return fm_s3_reply_read_error(request, client, err);
    reply->status = 0;
    /* libcurl goes on to quote the proxy's URL, with its password. */
    if (fm_text_starts_with(transfer->problem, "Unsupported proxy"))
        return FM_FAIL(err, FM_IO,
                       "cannot %s %s: libcurl does not accept the proxy's URL; correct http_proxy, "
                       "https_proxy or all_proxy, and percent-encode a password there",
                       request->action, request->path);
    reply->is_untrusted =
        result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE;
    (void)snprintf(reply->problem, sizeof reply->problem, "%s",
                   *transfer->problem ? transfer->problem : client->curl.easy_strerror(result));
    return FM_OK;
}

void fm_s3_transfer_release(fm_s3_transfer *transfer, const fm_s3_client *client)
{
    client->curl.easy_cleanup(transfer->handle);
    client->curl.slist_free_all(transfer->headers);
}
