#include "storage/s3_settings.h"

#include "storage/s3_address.h"
#include "storage/s3_profile.h"

#define EXPORT_ADVICE "run `eval \"$(aws configure export-credentials --format env)\"` first"

typedef enum setting {
    ACCESS_KEY,
    SECRET_KEY,
    SESSION_TOKEN,
    REGION,
    ENDPOINT,
    PATH_STYLE,
    USES_TLS,
    ATTEMPTS,
    TIMEOUT,
    SINGLE_WRITER,
    SETTING_COUNT
} setting;

/* What follows the prefix: Paimon's name, then Hadoop's and pypaimon's. */
static const char *const spellings[SETTING_COUNT][3] = {
    [ACCESS_KEY] = {"access-key", "access.key", "accessKeyId"},
    [SECRET_KEY] = {"secret-key", "secret.key", "accessKeySecret"},
    [SESSION_TOKEN] = {"session.token", "session-token", "securityToken"},
    [REGION] = {"region", "endpoint.region"},
    [ENDPOINT] = {"endpoint"},
    [PATH_STYLE] = {"path.style.access", "path-style-access"},
    [USES_TLS] = {"connection.ssl.enabled"},
    [ATTEMPTS] = {"attempts.maximum"},
    [TIMEOUT] = {"connection.timeout"},
};

static const char *after_prefix(const char *key)
{
    static const char *const prefixes[] = {"s3.", "s3a.", "fs.s3.", "fs.s3a."};
    for (size_t i = 0; i < FM_COUNT_OF(prefixes); i++)
        if (fm_bytes_equal_folded(
                (fm_bytes){(const uint8_t *)key, strnlen(key, strlen(prefixes[i]))}, prefixes[i]))
            return key + strlen(prefixes[i]);
    return NULL;
}

/* Such as spark.hadoop.fs.s3a.secret.key, AWS_SECRET_ACCESS_KEY or another store's. What follows a
 * '#' in a key is the name of a column. */
static bool names_secret(const char *key)
{
    static const char *const endings[] = {"secretkey", "secretaccesskey", "accesskeysecret",
                                          "sessiontoken", "securitytoken"};
    if (strcmp(key, "secret") == 0 || strcmp(key, "token") == 0) /* as s3fs names them */
        return true;
    for (size_t i = 0; i < FM_COUNT_OF(endings) && !strchr(key, '#'); i++) {
        size_t left = strlen(endings[i]);
        for (size_t at = strlen(key); at && left; at--) {
            if ((key[at - 1] | 0x20) == endings[i][left - 1])
                left--;
            else if (!strchr("._-", key[at - 1]))
                break;
        }
        if (!left)
            return true;
    }
    return false;
}

bool fm_storage_is_option(const char *key)
{
    return after_prefix(key) || fm_text_starts_with(key, "floodmark.s3.") || names_secret(key);
}

static setting setting_of(const char *key)
{
    const char *name = after_prefix(key);
    for (size_t i = 0; name && i < SETTING_COUNT; i++)
        for (size_t j = 0; j < FM_COUNT_OF(spellings[i]) && spellings[i][j]; j++)
            if (strcmp(name, spellings[i][j]) == 0)
                return (setting)i;
    return strcmp(key, FM_S3_SINGLE_WRITER_KEY) == 0 ? SINGLE_WRITER : SETTING_COUNT;
}

typedef struct sources {
    const fm_options *options;
    const char *keys[SETTING_COUNT]; /* as the options spell them; "" if they lack one */
    fm_aws_profile profile;
} sources;

/* An option that is ignored could leave data unencrypted, or written as someone else. */
static fm_status find_keys(sources *from, fm_error *err)
{
    for (size_t i = 0; i < SETTING_COUNT; i++)
        from->keys[i] = "";
    for (size_t i = 0; i < from->options->count; i++) {
        const char *key = from->options->items[i].key;
        setting found = setting_of(key);
        if (found != SETTING_COUNT) {
            from->keys[found] = key;
            continue;
        }
        /* With a mistyped separator, the key runs on into the value. */
        fm_error_set(err, FM_UNSUPPORTED, "the option %.*s is not supported; those for S3 are",
                     (int)strcspn(key, ": "), key);
        for (size_t j = 0; j < SINGLE_WRITER; j++)
            fm_error_append(err, " s3.%s,", spellings[j][0]);
        fm_error_append(err, " and " FM_S3_SINGLE_WRITER_KEY);
        return FM_UNSUPPORTED;
    }
    return FM_OK;
}

static const char *either(const char *first, const char *second)
{
    return first && *first ? first : second;
}

static const char *option(const sources *from, setting which)
{
    return either(fm_options_get(from->options, from->keys[which]), NULL);
}

/* A variable, or else the profile's setting. */
static const char *ambient(const sources *from, const char *variable, const char *key)
{
    return either(fm_aws_variable(variable), fm_aws_profile_get(&from->profile, key));
}

static fm_status take_keys(fm_s3_settings *out, fm_arena *arena, const char *const keys[3],
                           const char *source, fm_error *err)
{
    const char **targets[] = {&out->access_key, &out->secret_key, &out->session_token};
    if (!keys[0] || !keys[1])
        return FM_FAIL(err, FM_INVALID, "the S3 credentials in %s lack the %s key", source,
                       keys[0] ? "secret" : "access");
    for (size_t i = 0; i < FM_COUNT_OF(targets) && keys[i]; i++) {
        if (strpbrk(keys[i], "\r\n"))
            return FM_FAIL(err, FM_INVALID, "the S3 credentials in %s hold a line break", source);
        FM_TRY(fm_arena_text(targets[i], arena, fm_bytes_of(keys[i]), err));
    }
    return FM_OK;
}

/* AWS's tools prefer these to a profile's keys, which would then be someone else's. */
static fm_status check_profile(const fm_aws_profile *profile, bool has_keys, fm_error *err)
{
    static const char *const needs[][2] = {{"role_arn", "a role"},
                                           {"sso_session", "SSO"},
                                           {"sso_start_url", "SSO"},
                                           {"login_session", "a console login"},
                                           {"credential_process", "a credential process"}};
    if (fm_aws_variable("AWS_WEB_IDENTITY_TOKEN_FILE"))
        return FM_FAIL(err, FM_UNSUPPORTED,
                       "AWS_WEB_IDENTITY_TOKEN_FILE asks for a role, which is not "
                       "supported; " EXPORT_ADVICE);
    for (size_t i = 0; i < FM_COUNT_OF(needs) - has_keys; i++) /* keys do beat a process */
        if (fm_aws_profile_get(profile, needs[i][0]))
            return FM_FAIL(
                err, FM_UNSUPPORTED,
                "the AWS profile '%s' needs %s (%s), which is not supported; " EXPORT_ADVICE,
                profile->name, needs[i][1], needs[i][0]);
    return FM_OK;
}

/* All three come from one source. */
static fm_status read_credentials(fm_s3_settings *out, fm_arena *arena, const sources *from,
                                  fm_error *err)
{
    const char *given[] = {option(from, ACCESS_KEY), option(from, SECRET_KEY),
                           option(from, SESSION_TOKEN)};
    if (given[0] || given[1] || given[2])
        return take_keys(out, arena, given, "the options", err);
    const char *set[] = {fm_aws_variable("AWS_ACCESS_KEY_ID"),
                         fm_aws_variable("AWS_SECRET_ACCESS_KEY"),
                         fm_aws_variable("AWS_SESSION_TOKEN")};
    if (set[0] || set[1])
        return take_keys(out, arena, set, "the environment", err);
    const char *saved[] = {fm_aws_profile_get(&from->profile, "aws_access_key_id"),
                           fm_aws_profile_get(&from->profile, "aws_secret_access_key"),
                           fm_aws_profile_get(&from->profile, "aws_session_token")};
    FM_TRY(check_profile(&from->profile, saved[0], err));
    if (saved[0] || saved[1])
        return take_keys(out, arena, saved, "the AWS profile", err);
    return FM_FAIL(err, FM_INVALID,
                   "there are no S3 credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, "
                   "or AWS_PROFILE; to use the role of an instance or container, " EXPORT_ADVICE);
}

static const char *find_endpoint(const sources *from)
{
    const char *ignores =
        ambient(from, "AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "ignore_configured_endpoint_urls");
    if (ignores && fm_bytes_equal_folded(fm_bytes_of(ignores), "true"))
        return option(from, ENDPOINT);
    const char *set =
        either(fm_aws_variable("AWS_ENDPOINT_URL_S3"), fm_aws_variable("AWS_ENDPOINT_URL"));
    const char *saved = either(fm_aws_profile_get(&from->profile, "s3.endpoint_url"),
                               fm_aws_profile_get(&from->profile, "endpoint_url"));
    return either(option(from, ENDPOINT), either(set, saved));
}

/* The message leaves the text out, since a URL can hold a password. */
static fm_status parse_endpoint(fm_s3_settings *out, fm_arena *arena, const char *text,
                                fm_error *err)
{
    if (fm_text_starts_with(text, "http://") || fm_text_starts_with(text, "https://")) {
        out->scheme = text[strlen("http")] == 's' ? "https" : "http";
        text += strlen(out->scheme) + strlen("://");
    }
    size_t host_size = strspn(text, FM_S3_NAME_CHARACTERS ":[]");
    const char *path = text + host_size;
    size_t path_size = strspn(path, FM_S3_NAME_CHARACTERS "/");
    if (!host_size || path[-1] == ':' || path[path_size] || (*path && *path != '/'))
        return FM_FAIL(err, FM_INVALID,
                       "the S3 endpoint is not of the form https://HOST[:PORT]; correct "
                       "s3.endpoint, AWS_ENDPOINT_URL or the profile's endpoint_url");
    while (path_size && path[path_size - 1] == '/')
        path_size--;
    FM_TRY(fm_arena_text(&out->host, arena, (fm_bytes){(const uint8_t *)text, host_size}, err));
    return fm_arena_text(&out->base_path, arena, (fm_bytes){(const uint8_t *)path, path_size}, err);
}

static fm_status read_service(fm_s3_settings *out, fm_arena *arena, const sources *from,
                              fm_error *err)
{
    const char *region = either(option(from, REGION), fm_aws_variable("AWS_REGION"));
    region = either(region, either(ambient(from, "AWS_DEFAULT_REGION", "region"), "us-east-1"));
    if (region[strspn(region, FM_S3_NAME_CHARACTERS)] || strchr(region, '.'))
        return FM_FAIL(err, FM_INVALID, "'%s' is not a region, such as eu-west-1", region);
    FM_TRY(fm_arena_text(&out->region, arena, fm_bytes_of(region), err));

    const char *endpoint = find_endpoint(from);
    const char *style = fm_aws_profile_get(&from->profile, "s3.addressing_style");
    bool uses_tls = true;
    out->is_path_style = strcmp(either(style, ""), "path") == 0 ||
                         (endpoint && strcmp(either(style, ""), "virtual") != 0);
    FM_TRY(fm_options_boolean(&out->is_path_style, from->options, from->keys[PATH_STYLE], err));
    FM_TRY(fm_options_boolean(&uses_tls, from->options, from->keys[USES_TLS], err));
    out->scheme = uses_tls ? "https" : "http";
    if (!endpoint)
        FM_TRY(fm_arena_printf(&endpoint, arena, err, "s3.%s.amazonaws.com%s", region,
                               fm_text_starts_with(region, "cn-") ? ".cn" : ""));
    FM_TRY(parse_endpoint(out, arena, endpoint, err));
    const char *bundle = ambient(from, "AWS_CA_BUNDLE", "ca_bundle");
    return bundle ? fm_arena_text(&out->ca_bundle, arena, fm_bytes_of(bundle), err) : FM_OK;
}

static fm_status read_patience(fm_s3_settings *out, const sources *from, fm_error *err)
{
    const char *attempts = ambient(from, "AWS_MAX_ATTEMPTS", "max_attempts");
    if (attempts &&
        (!fm_bytes_to_int64(&out->most_attempts, fm_bytes_of(attempts)) || out->most_attempts < 1))
        return FM_FAIL(err, FM_INVALID,
                       "AWS_MAX_ATTEMPTS or the profile's max_attempts is '%s'; it must be a whole "
                       "number from 1 up",
                       attempts);
    FM_TRY(fm_options_integer(&out->most_attempts, from->options, from->keys[ATTEMPTS], 1, err));
    FM_TRY(fm_options_duration(&out->timeout_ms, from->options, from->keys[TIMEOUT], err));
    if (!out->timeout_ms) /* no limit, as in Hadoop */
        out->timeout_ms = INT64_MAX;
    return FM_OK;
}

fm_status fm_s3_settings_read(fm_s3_settings *out, fm_arena *arena, const fm_options *options,
                              fm_error *err)
{
    *out = (fm_s3_settings){.most_attempts = 8, .timeout_ms = 60000};
    sources from = {options};
    fm_arena scratch = {.ctx = arena->ctx}; /* other profiles' secrets are not kept */
    fm_status status;
    FM_CHECK(find_keys(&from, err));
    FM_CHECK(fm_aws_profile_read(&from.profile, &scratch, err));
    FM_CHECK(read_credentials(out, arena, &from, err));
    FM_CHECK(read_service(out, arena, &from, err));
    FM_CHECK(read_patience(out, &from, err));
    status = fm_options_boolean(&out->is_single_writer, options, FM_S3_SINGLE_WRITER_KEY, err);
done:
    fm_arena_release(&scratch);
    return status;
}
