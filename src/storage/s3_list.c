/* A folder's children, by ListObjectsV2, a page at a time. */
#include <time.h>

#include "storage/s3.h"
#include "storage/s3_address.h"
#include "storage/s3_store.h"
#include "storage/s3_xml.h"

typedef struct page {
    fm_arena *arena;
    fm_objects objects; /* with whole keys, as they were sent */
    fm_object open;     /* the one whose elements are coming */
    const char *next_token;
    bool is_listing;
    bool is_encoded;
    bool is_truncated;
} page;

/* 2026-01-31T23:59:00.000Z, to the end of its second; 0 for anything else. */
static int64_t time_of(const char *text)
{
    struct tm parts = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:%S", &parts);
    if (!rest || strcmp(rest + strspn(rest, ".0123456789"), "Z") != 0)
        return 0;
    return (int64_t)timegm(&parts) * 1000 + 999;
}

static fm_status take_element(void *state, const char *place, const char *text, fm_error *err)
{
    page *p = state;
    if (!fm_text_starts_with(place, "ListBucketResult"))
        return FM_OK;
    p->is_listing = true;
    place += strlen("ListBucketResult");
    if (strcmp(place, "/CommonPrefixes/Prefix") == 0 || strcmp(place, "/Contents/Key") == 0)
        return fm_arena_text(&p->open.name, p->arena, fm_bytes_of(text), err);
    if (strcmp(place, "/Contents/LastModified") == 0)
        p->open.modified_ms = time_of(text);
    if (strcmp(place, "/Contents/Size") == 0)
        (void)fm_bytes_to_int64(&p->open.size_bytes, fm_bytes_of(text));
    if (strcmp(place, "/CommonPrefixes") == 0 || strcmp(place, "/Contents") == 0) {
        fm_object object = p->open;
        p->open = (fm_object){0};
        return object.name ? FM_PUSH(&p->objects, p->arena, object, err) : FM_OK;
    }
    p->is_encoded |= strcmp(place, "/EncodingType") == 0 && strcmp(text, "url") == 0;
    p->is_truncated |= strcmp(place, "/IsTruncated") == 0 && strcmp(text, "true") == 0;
    if (strcmp(place, "/NextContinuationToken") == 0)
        return fm_arena_text(&p->next_token, p->arena, fm_bytes_of(text), err);
    return FM_OK;
}

static fm_status not_a_listing(fm_error *err)
{
    return FM_FAIL(err, FM_IO,
                   "the reply is not the listing that was asked for; check the endpoint");
}

/* Some tools mark a folder with an empty object of its name, which is no child. */
static fm_status add_children(fm_objects *out, fm_arena *arena, const page *p, const char *prefix,
                              fm_error *err)
{
    for (size_t i = 0; i < p->objects.count; i++) {
        fm_object child = p->objects.items[i];
        if ((p->is_encoded && !fm_s3_decode((char *)child.name)) ||
            !fm_text_starts_with(child.name, prefix))
            return not_a_listing(err);
        const char *rest = child.name + strlen(prefix);
        fm_bytes name = {(const uint8_t *)rest, strcspn(rest, "/")};
        if (!name.size || fm_bytes_equal_folded(name, ".") || fm_bytes_equal_folded(name, ".."))
            continue;
        child.is_folder = rest[name.size] == '/';
        FM_TRY(fm_arena_text(&child.name, arena, name, err));
        FM_TRY(FM_PUSH(out, arena, child, err));
    }
    return FM_OK;
}

/* `token` says where the page starts, and then where the next does. It is empty at either end.
 * Names up to `after`, which may be null, are left out. */
static fm_status list_page(fm_objects *out, fm_buf *token, fm_s3_client *client, const char *folder,
                           const char *prefix, const char *after, fm_arena *arena, fm_error *err)
{
    fm_arena scratch = {.ctx = client->ctx};
    fm_buf query = {.ctx = client->ctx};
    if (token->size) {
        fm_buf_put_text(&query, "continuation-token=");
        fm_s3_put_encoded(&query, fm_buf_text(token), "");
        fm_buf_put_u8(&query, '&');
    }
    fm_buf_put_text(&query, "delimiter=%2F&encoding-type=url&list-type=2&prefix=");
    fm_s3_put_encoded(&query, prefix, "");
    if (after) {
        fm_buf_put_text(&query, "&start-after=");
        fm_s3_put_encoded(&query, prefix, "");
        fm_s3_put_encoded(&query, after, "");
    }
    fm_s3_request get = {"GET", folder, "list", fm_buf_text(&query), .is_for_bucket = true};
    page p = {&scratch, .next_token = ""};
    fm_status status;
    FM_CHECK(fm_buf_status(&query, err));
    FM_CHECK(fm_buf_status(token, err));
    FM_CHECK(fm_s3_perform(client, &get, 1, err));
    status = fm_xml_each(client->ctx, &client->expat, fm_buf_view(&get.reply.body), take_element,
                         &p, err);
    bool is_stuck = p.is_truncated && (!*p.next_token || fm_bytes_equal(fm_bytes_of(p.next_token),
                                                                        fm_buf_view(token)));
    if (status == FM_OK)
        status = p.is_listing && !is_stuck ? add_children(out, arena, &p, prefix, err)
                                           : not_a_listing(err);
    FM_CHECK(FM_WRAP(err, status, "cannot list %s", folder));
    token->size = 0;
    fm_buf_put_text(token, p.is_truncated ? p.next_token : "");
    status = fm_buf_status(token, err);
done:
    fm_s3_requests_release(&get, 1);
    fm_buf_release(&query);
    fm_arena_release(&scratch);
    return status;
}

static fm_status prefix_of(const char **out, const char *folder, fm_arena *arena, fm_error *err)
{
    const char *with_slash;
    fm_s3_address address;
    FM_TRY(fm_arena_printf(&with_slash, arena, err, "%s/", folder));
    FM_TRY(fm_s3_address_parse(&address, arena, with_slash, err));
    *out = address.key;
    return FM_OK;
}

fm_status fm_s3_list(fm_objects *out, fm_storage *storage, const char *folder, fm_arena *arena,
                     fm_error *err)
{
    const char *prefix;
    FM_TRY(prefix_of(&prefix, folder, arena, err));
    fm_buf token = {.ctx = storage->ctx};
    fm_status status;
    do
        status = list_page(out, &token, &((fm_s3_store *)storage)->client, folder, prefix, NULL,
                           arena, err);
    while (status == FM_OK && token.size);
    fm_buf_release(&token);
    return status;
}

fm_status fm_s3_list_near(fm_objects *out, fm_storage *storage, const char *folder,
                          const char *name, fm_arena *arena, fm_error *err)
{
    fm_s3_client *client = &((fm_s3_store *)storage)->client;
    const char *prefix;
    FM_TRY(prefix_of(&prefix, folder, arena, err));
    fm_buf token = {.ctx = storage->ctx};
    fm_status status = list_page(out, &token, client, folder, prefix, NULL, arena, err);
    if (status == FM_OK && token.size) {
        token.size = 0;
        status = list_page(out, &token, client, folder, prefix, name, arena, err);
    }
    fm_buf_release(&token);
    return status;
}
