/* Recording what a verification finds, and telling a lost file from one that is expiring. */
#include "ops/intent.h"
#include "ops/verifier.h"
#include "table/settings.h"

static fm_status add_once(bool *is_new, fm_map *names, const char *name, fm_error *err)
{
    *is_new = !fm_map_has_name(names, name);
    if (!*is_new)
        return FM_OK;
    FM_TRY(fm_arena_text(&name, names->arena, fm_bytes_of(name), err));
    return fm_map_add_name(names, name, err);
}

fm_status fm_verify_mark(bool *is_new, fm_verifier *v, const char *name, fm_error *err)
{
    return add_once(is_new, &v->checked, name, err);
}

static fm_status usual_remedy(const char **out, fm_verifier *v, fm_error *err)
{
    const fm_root *root = &v->root;
    *out = "restore it from a copy";
    if (!root->label || root->branch->name)
        return FM_OK;
    if (root->is_tag)
        *out = "restore it from a copy, or drop the tag";
    else if (root->is_newest)
        *out = "restore it from a copy, or roll back to a snapshot that `verify --snapshot` passes";
    else
        return fm_arena_printf(out, &v->run->arena, err,
                               "restore it from a copy, or give up the snapshots before the newest "
                               "%" PRId64 ": remove the file if it is there, and run `floodmark "
                               "expire --retain %" PRId64 "`",
                               root->successors, root->successors);
    return FM_OK;
}

fm_status fm_verify_fault(fm_verifier *v, fm_fault fault, const char *subject, fm_error *err,
                          const char *format, ...)
{
    fm_arena *arena = &v->run->arena;
    const char *key;
    bool is_new;
    FM_TRY(fm_arena_printf(&key, &v->root.scratch, err, "%s %s", fault.kind,
                           subject ? subject : fault.file));
    FM_TRY(add_once(&is_new, &v->reported, key, err));
    if (!is_new)
        return FM_OK;
    va_list arguments;
    va_start(arguments, format);
    fm_status status = fm_arena_vprintf(&fault.message, arena, err, format, arguments);
    va_end(arguments);
    FM_TRY(status);
    FM_TRY(fm_arena_text(&fault.file, arena, fm_bytes_of(fault.file), err));
    if (v->root.label)
        FM_TRY(fm_arena_text(&fault.used_by, arena, fm_bytes_of(v->root.label), err));
    if (!fault.remedy)
        FM_TRY(usual_remedy(&fault.remedy, v, err));
    return FM_PUSH(&v->out->faults, arena, fault, err);
}

fm_status fm_verify_remark(fm_verifier *v, fm_remark remark, const char *subject, const char *why,
                           fm_error *err)
{
    const char *key;
    bool is_new;
    FM_TRY(fm_arena_printf(&key, &v->root.scratch, err, "%d %s", (int)remark, subject));
    FM_TRY(add_once(&is_new, &v->reported, key, err));
    if (!is_new || v->remarks[remark].count++)
        return FM_OK;
    return fm_arena_text(&v->remarks[remark].first, &v->arena, fm_bytes_of(why ? why : subject),
                         err);
}

fm_status fm_verify_add_notes(fm_verifier *v, fm_error *err)
{
    static const char *const texts[FM_REMARK_COUNT] = {
        [FM_REMARK_EXPIRING] = "snapshots or tags that lack files because they are being removed; "
                               "if no expiry is running, run `floodmark expire` to finish",
        [FM_REMARK_INCOMPLETE] = "snapshots or tags whose faults hide some of their files",
        [FM_REMARK_UNSUPPORTED] = "files whose content cannot be checked",
        [FM_REMARK_NO_CHECKSUMS] = "data files without checksums, which only --deep looks into",
        [FM_REMARK_NOT_COMPARED] = "fresh index ranges that cannot be compared with the data",
        [FM_REMARK_IRREGULAR] = "index ranges with the right entries in an order that makes Java "
                                "miss some, until `floodmark index refresh --rebuild`",
        [FM_REMARK_IDLE_ENTRY] = "index files or deletion vectors of rows that are "
                                 "gone, which do no harm",
    };
    for (size_t i = 0; i < FM_REMARK_COUNT; i++)
        if (v->remarks[i].count)
            FM_TRY(fm_run_note(&v->out->notes, v->run, err, "%s: %" PRId64 ", such as %s", texts[i],
                               v->remarks[i].count, v->remarks[i].first));
    return FM_OK;
}

/* Paimon's expiry leaves no marker, and runs after any commit by the table's options. */
static bool options_let_expire(const fm_root *root)
{
    const fm_schemas *schemas = root->view ? &root->view->schemas : NULL;
    fm_expire_settings settings;
    fm_error ignored;
    if (!schemas || fm_settings_expire(&settings, &schemas->items[schemas->count - 1]->options,
                                       &ignored) != FM_OK)
        return false;
    int64_t cutoff_ms = fm_context_now_ms(root->scratch.ctx) - settings.kept_ms;
    return root->successors >= settings.least_kept &&
           (root->successors >= settings.most_kept || root->snapshot->time_ms < cutoff_ms);
}

static fm_status is_gone(bool *out, fm_verifier *v, fm_error *err)
{
    fm_root *root = &v->root;
    const fm_snapshot *now;
    fm_status status = fm_table_read_snapshot_at(&now, &root->scratch, v->run->table, root->folder,
                                                 root->name, err);
    *out = status == FM_NOT_FOUND || (status == FM_OK && !fm_snapshot_same(now, root->snapshot));
    return status == FM_NOT_FOUND || status == FM_CORRUPT ? FM_OK : status;
}

/* By the markers of expiries. One from before a rollback can be ahead of the table. */
static fm_status first_kept_id(int64_t *out, fm_verifier *v, fm_error *err)
{
    const fm_snapshot *kept;
    FM_TRY(fm_intents_expired_before(out, v->run, err));
    fm_status status =
        *out ? fm_table_read_snapshot(&kept, &v->root.scratch, v->run->table, *out, err) : FM_OK;
    *out = status == FM_NOT_FOUND ? 0 : *out;
    return status == FM_NOT_FOUND || status == FM_CORRUPT ? FM_OK : status;
}

/* An expiry removes its marker after the snapshots, so the marker is looked for first. */
static fm_status judge_root(fm_verifier *v, fm_error *err)
{
    fm_root *root = &v->root;
    const fm_pin *only = &v->request->only;
    if (!root->snapshot || root->is_leaving || root->is_staying || only->tag || only->snapshot_id)
        return FM_OK;
    int64_t kept_id = 0;
    if (!root->is_tag && !root->branch->name)
        FM_TRY(first_kept_id(&kept_id, v, err));
    root->is_leaving = !root->is_tag && (root->snapshot->id < kept_id || options_let_expire(root));
    if (!root->is_leaving)
        FM_TRY(is_gone(&root->is_leaving, v, err));
    root->is_staying = !root->is_leaving;
    return FM_OK;
}

/* A message is "<path>: <cause>; <remedy>", and a fault gives those apart. */
static fm_bytes cause_of(const char *message, const char *path)
{
    size_t size = strlen(path);
    while (fm_text_starts_with(message, path) && message[size] == ':' && message[size + 1] == ' ')
        message += size + 2;
    const char *named = strstr(message, path);
    const char *end = strstr(named ? named + size : message, "; ");
    return (fm_bytes){(const uint8_t *)message, end ? (size_t)(end - message) : strlen(message)};
}

fm_status fm_verify_failure(fm_verifier *v, const char *path, const char *remedy,
                            const fm_error *failure, fm_error *err)
{
    fm_status status = failure->status;
    /* A store that does not answer would fail every file, and slowly. */
    bool is_local_io = status == FM_IO && !fm_storage_is_remote(v->run->table->storage, path);
    if (status != FM_NOT_FOUND && status != FM_CORRUPT && status != FM_UNSUPPORTED &&
        status != FM_INVALID && !is_local_io) {
        if (err != failure)
            *err = *failure;
        return status;
    }
    fm_arena *scratch = &v->root.scratch;
    const char *cause;
    FM_TRY(fm_arena_text(&cause, scratch, cause_of(failure->message, path), err));
    if (status == FM_UNSUPPORTED) {
        if (!strstr(cause, strrchr(path, '/') ? strrchr(path, '/') + 1 : path))
            FM_TRY(fm_arena_printf(&cause, scratch, err, "%s: %s", path, cause));
        return fm_verify_remark(v, FM_REMARK_UNSUPPORTED, path, cause, err);
    }
    fm_fault fault = {"damaged_file", path, .remedy = remedy};
    if (is_local_io)
        fault = (fm_fault){"unreadable_file", path, .remedy = "check its permissions and its disk"};
    if (status != FM_NOT_FOUND)
        return fm_verify_fault(v, fault, NULL, err, "%s", cause);
    FM_TRY(judge_root(v, err));
    fault.kind = "missing_file";
    return v->root.is_leaving ? fm_verify_remark(v, FM_REMARK_EXPIRING, v->root.label, NULL, err)
                              : fm_verify_fault(v, fault, NULL, err, "it is missing");
}

fm_status fm_verify_metadata_failure(fm_verifier *v, const char *path, const fm_error *failure,
                                     fm_error *err)
{
    if (failure->status != FM_UNSUPPORTED)
        return fm_verify_failure(v, path, NULL, failure, err);
    const char *cause;
    fm_bytes said = cause_of(failure->message, path);
    const char *advice = (const char *)said.data + said.size;
    fm_fault fault = {"unreadable_file", path};
    FM_TRY(fm_arena_text(&cause, &v->root.scratch, said, err));
    FM_TRY(fm_arena_printf(&fault.remedy, &v->run->arena, err,
                           "%s%sif Paimon cannot read it either, restore it from a copy",
                           *advice ? advice + strlen("; ") : "", *advice ? "; " : ""));
    return fm_verify_fault(v, fault, NULL, err, "%s", cause);
}
