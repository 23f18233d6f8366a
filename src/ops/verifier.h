/* What the parts of a verification share. It takes one root, a snapshot or a tag, at a time, newest
 * first. It holds that root's metadata, and of the others only the names of what it has checked. */
#ifndef FM_OPS_VERIFIER_H
#define FM_OPS_VERIFIER_H

#include "ops/branches.h"
#include "ops/verify.h"

/* What is harmless or cannot be checked. Each becomes one note, with a count and an example. */
typedef enum fm_remark {
    FM_REMARK_EXPIRING,
    FM_REMARK_INCOMPLETE,
    FM_REMARK_UNSUPPORTED,
    FM_REMARK_NO_CHECKSUMS,
    FM_REMARK_NOT_COMPARED,
    FM_REMARK_IRREGULAR,
    FM_REMARK_IDLE_ENTRY,
    FM_REMARK_COUNT
} fm_remark;

typedef struct fm_held_manifest fm_held_manifest;
typedef FM_LIST(fm_held_manifest) fm_held_manifests;

typedef struct fm_root {
    const fm_branch *branch;
    const char *folder;
    const char *name;
    const char *path;
    const char *label; /* "snapshot 3", "the tag 'a' of the branch 'b'" */
    bool is_tag;
    bool is_newest;     /* of its branch's snapshots */
    int64_t successors; /* later snapshots of its branch */
    const fm_snapshot *snapshot;
    fm_view *view;
    fm_live_entries live;
    fm_map live_names;
    fm_map groups_by_anchor;
    bool has_groups;  /* the view has all of its files, in sound groups */
    bool is_leaving;  /* an expiry or a rollback explains what it lacks */
    bool is_staying;  /* none did, when storage was last read */
    fm_arena scratch; /* lives as long as the root */
} fm_root;

typedef struct fm_verifier {
    fm_run *run;
    const fm_verify_request *request;
    fm_verify_result *out;
    fm_arena arena;
    fm_map checked;  /* by name */
    fm_map reported; /* by kind and subject */
    struct {
        int64_t count;
        const char *first;
    } remarks[FM_REMARK_COUNT];
    fm_arena held_arena;
    fm_held_manifests held; /* those of the root before, since neighbours share most */
    fm_root root;
} fm_verifier;

/* ---- verify.c ---- */

/* Reports a schema that something refers to and the branch has not given. */
fm_status fm_verify_schema_absent(fm_verifier *v, const char *path, fm_error *err);

/* ---- verify_findings.c ---- */

/* Adds a fault, unless there is one of its kind and `subject`. A null subject means the file, and a
 * null remedy that for a damaged file of this root. */
fm_status fm_verify_fault(fm_verifier *v, fm_fault fault, const char *subject, fm_error *err,
                          const char *format, ...) FM_PRINTF(5, 6);

/* Counts `subject` once. The example is the first subject, or its `why`, which may be null. */
fm_status fm_verify_remark(fm_verifier *v, fm_remark remark, const char *subject, const char *why,
                           fm_error *err);
fm_status fm_verify_add_notes(fm_verifier *v, fm_error *err);

/* Turns a failure to read a file into a fault or a remark, and passes on one that should end the
 * run. `failure` may be `err`. */
fm_status fm_verify_failure(fm_verifier *v, const char *path, const char *remedy,
                            const fm_error *failure, fm_error *err);

/* The same for a file that names others. Unsupported, it is a fault too: it hides them from every
 * command, and one changed byte can be the cause. */
fm_status fm_verify_metadata_failure(fm_verifier *v, const char *path, const fm_error *failure,
                                     fm_error *err);

/* `*is_new` is false if the name was marked before. */
fm_status fm_verify_mark(bool *is_new, fm_verifier *v, const char *name, fm_error *err);

/* ---- verify_manifests.c ---- */

/* Checks the root's lists and manifests. If all can be read, it sets the root's live entries. */
fm_status fm_verify_manifests(bool *is_whole, fm_verifier *v, fm_error *err);
fm_status fm_verify_delete_entries(fm_live_entries *out, fm_verifier *v, fm_error *err);
fm_status fm_verify_changelog(fm_live_entries *added, fm_verifier *v, fm_error *err);
void fm_verify_release_manifests(fm_verifier *v);

/* ---- verify_rules.c: what one snapshot's entries must agree on ---- */

/* Gives the view its files and groups. */
fm_status fm_verify_data_entries(fm_verifier *v, fm_error *err);
fm_status fm_verify_index_entries(fm_verifier *v, fm_error *err);

/* ---- verify_files.c ---- */

/* Each reads the files that no earlier root has had. */
fm_status fm_verify_data_files(fm_verifier *v, const fm_live_entries *entries, fm_error *err);
fm_status fm_verify_index_files(fm_verifier *v, fm_error *err);

/* Looks for a file of which the table records only the name, which may be null. */
fm_status fm_verify_named_file(fm_verifier *v, const char *folder, const char *name, fm_error *err);

/* ---- verify_indexes.c ---- */

fm_status fm_verify_fresh_ranges(fm_verifier *v, fm_error *err);

#define FM_REBUILD_REMEDY                                                                          \
    "run `floodmark index refresh --rebuild`, and then expire the older snapshots"

#endif
