/* Requests to S3: signed, sent side by side over connections that are kept, and repeated after a
 * failure that may pass. Any thread may send. A redirect is never followed. */
#ifndef FM_STORAGE_S3_CLIENT_H
#define FM_STORAGE_S3_CLIENT_H

#include <pthread.h>

#include "storage/s3_sign.h"

#define FM_S3_WRITER_HEADER "x-amz-meta-floodmark-writer"
#define FM_S3_ETAG_SIZE 160

enum {
    FM_HTTP_OK = 200,
    FM_HTTP_PARTIAL = 206,
    FM_HTTP_BAD_REQUEST = 400,
    FM_HTTP_FORBIDDEN = 403,
    FM_HTTP_NOT_FOUND = 404,
    FM_HTTP_CONFLICT = 409,
    FM_HTTP_PRECONDITION_FAILED = 412,
    FM_HTTP_BAD_RANGE = 416,
    FM_HTTP_SERVER_ERROR = 500,
    FM_HTTP_NOT_IMPLEMENTED = 501
};

typedef struct fm_s3_client {
    fm_context *ctx;
    fm_s3_settings settings;
    fm_curl curl;
    fm_crypto crypto;
    fm_expat expat;
    pthread_mutex_t lock;        /* guards the rest */
    struct fm_s3_channel *idle;  /* sets of connections that no thread is using */
    int64_t no_deletes_until_ms; /* after one went unanswered */
} fm_s3_client;

/* Of the latest attempt. A header that was absent is "", or -1. */
typedef struct fm_s3_reply {
    int status; /* HTTP's; 0 unless the whole reply came */
    fm_buf body;
    size_t filled_bytes; /* of the request's range */
    int64_t content_bytes;
    int64_t range_offset;
    int64_t object_bytes; /* in the reply to a range */
    char etag[FM_S3_ETAG_SIZE];
    char writer[FM_UUID_SIZE];
    char region[64];
    char code[64];     /* S3's name for the error */
    char problem[512]; /* its words for it, or libcurl's */
    bool is_untrusted; /* the server's certificate was refused */
} fm_s3_reply;

typedef struct fm_s3_request {
    const char *method;
    const char *path;   /* s3://bucket/key */
    const char *action; /* for messages: "cannot ACTION PATH" */
    const char *query;  /* as in fm_s3_message; may be null */
    fm_s3_header headers[FM_S3_MOST_HEADERS - 1];
    fm_bytes body;
    fm_read_range range;   /* what a GET asks for, unless it is empty */
    bool is_for_bucket;    /* the path's key is only for messages */
    bool may_fail_with_ok; /* the server sends its status before it does the work */
    bool outlasts_cancel;  /* it gets a moment to finish, as it tidies up or decides a commit */

    bool is_in_doubt; /* an attempt failed in a way that leaves open whether it took effect */
    int64_t attempts;
    fm_s3_reply reply;
} fm_s3_request;

/* The settings go into `arena`. After success, the caller releases the client. */
fm_status fm_s3_client_init(fm_s3_client *client, fm_arena *arena, const fm_options *options,
                            fm_error *err);
void fm_s3_client_release(fm_s3_client *client);

/* Succeeds once each request has a reply that another attempt would not change, even a refusal.
 * The caller releases the requests either way. */
fm_status fm_s3_send(fm_s3_client *client, fm_s3_request *requests, size_t count, fm_error *err);

/* The same, but a refusal fails. */
fm_status fm_s3_perform(fm_s3_client *client, fm_s3_request *requests, size_t count, fm_error *err);

void fm_s3_requests_release(fm_s3_request *requests, size_t count);

#endif
