/* The compiler gives each member's place, size and kind, so a layout cannot differ from the
 * header's. tests/test_python.py finds the members that are missing here. */
#include "native.h"

typedef enum member_kind {
    FLAG,
    CHARACTER,
    INT32,
    INT64,
    CHOICE,
    SIZE,
    TEXT,
    TEXTS /* followed by their count */
} member_kind;

typedef struct member {
    const char *name;
    size_t offset;
    member_kind kind;
} member;

struct layout {
    const char *type;
    size_t size_bytes;
    const member *members;
};

/* clang-format off */
#define KIND_OF(value) _Generic((value), bool: FLAG, char: CHARACTER, int32_t: INT32, \
    int64_t: INT64, const char *: TEXT, const char *const *: TEXTS, \
    default: sizeof(value) == sizeof(size_t) ? SIZE : CHOICE)
#define MEMBER(type, name) {#name, offsetof(type, name), KIND_OF(((type *)0)->name)},
#define LAYOUT(type) {#type, sizeof(type), (const member[]){type##_members(MEMBER, type) {NULL}}}

#define fm_context_options_members(M, T) M(T, threads) M(T, memory_bytes) M(T, temporary_folder)
#define fm_open_options_members(M, T) M(T, options) M(T, allow_missing)
#define fm_create_options_members(M, T) M(T, columns) M(T, partition_by) M(T, dry_run)
#define fm_alter_options_members(M, T) M(T, change) M(T, name) M(T, value) M(T, dry_run)
#define fm_file_options_members(M, T) M(T, null_text) M(T, delimiter) M(T, header_line) \
    M(T, data_line) M(T, footer_lines) M(T, format) M(T, encoding) M(T, date_order) \
    M(T, decimal_mark) M(T, keep_empty_rows)
#define fm_append_options_members(M, T) M(T, partition_by) M(T, dry_run) M(T, overwrite)
#define fm_update_options_members(M, T) M(T, keys) M(T, assignments) M(T, where) \
    M(T, defer_refresh) M(T, dry_run) M(T, insert_missing)
#define fm_delete_options_members(M, T) M(T, where) M(T, dry_run)
#define fm_copy_options_members(M, T) M(T, where) M(T, snapshot) M(T, tag) M(T, dry_run)
#define fm_scan_options_members(M, T) M(T, columns) M(T, where) M(T, snapshot) M(T, tag) \
    M(T, limit) M(T, has_limit) M(T, no_index)
#define fm_export_options_members(M, T) M(T, format) M(T, escape_formulas)
#define fm_index_request_members(M, T) M(T, column) M(T, type) M(T, rebuild) M(T, merge) \
    M(T, dry_run) M(T, where)
#define fm_maintain_options_members(M, T) M(T, retain) M(T, older_than_ms) M(T, has_retain) \
    M(T, has_older_than) M(T, full) M(T, dry_run) M(T, materialize_deletions) M(T, where) \
    M(T, orphans) M(T, orphans_older_than_ms) M(T, has_orphans_older_than)
#define fm_tag_options_members(M, T) M(T, name) M(T, snapshot) M(T, dry_run)
#define fm_rollback_options_members(M, T) M(T, snapshot) M(T, tag) M(T, dry_run)
#define fm_version_options_members(M, T) M(T, snapshot) M(T, tag)
#define fm_verify_options_members(M, T) M(T, snapshot) M(T, tag) M(T, deep)
#define fm_decode_options_members(M, T) M(T, version)
#define fm_encode_options_members(M, T) M(T, release) M(T, version)
#define fm_task_options_members(M, T) M(T, version) M(T, dry_run) M(T, skip_overtaken)
/* clang-format on */

/* NOLINTBEGIN(bugprone-sizeof-expression): KIND_OF takes the size of pointers too */
static const layout layouts[] = {
    LAYOUT(fm_context_options),  LAYOUT(fm_open_options),   LAYOUT(fm_create_options),
    LAYOUT(fm_alter_options),    LAYOUT(fm_file_options),   LAYOUT(fm_append_options),
    LAYOUT(fm_update_options),   LAYOUT(fm_delete_options), LAYOUT(fm_copy_options),
    LAYOUT(fm_scan_options),     LAYOUT(fm_export_options), LAYOUT(fm_index_request),
    LAYOUT(fm_maintain_options), LAYOUT(fm_tag_options),    LAYOUT(fm_rollback_options),
    LAYOUT(fm_version_options),  LAYOUT(fm_verify_options), LAYOUT(fm_decode_options),
    LAYOUT(fm_encode_options),   LAYOUT(fm_task_options),
};
/* NOLINTEND(bugprone-sizeof-expression) */

const layout *layout_named(const char *type)
{
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        if (strcmp(layouts[i].type, type) == 0)
            return &layouts[i];
    return NULL;
}

PyObject *describe_layouts(void)
{
    PyObject *all = PyList_New(0);
    for (size_t i = 0; i < COUNT_OF(layouts); i++)
        for (const member *m = layouts[i].members; all && m->name; m++) {
            PyObject *item = Py_BuildValue("(ss)", layouts[i].type, m->name);
            if (!item || PyList_Append(all, item) != 0)
                Py_CLEAR(all);
            Py_XDECREF(item);
        }
    return all;
}

void *kept_block(PyObject *keep, size_t count, size_t item_bytes)
{
    size_t size_bytes = count * item_bytes + 1;
    PyObject *block = PyByteArray_FromStringAndSize(NULL, (Py_ssize_t)size_bytes);
    void *data = block && PyList_Append(keep, block) == 0 ? PyByteArray_AsString(block) : NULL;
    Py_XDECREF(block);
    return data ? memset(data, 0, size_bytes) : NULL;
}

static bool refuse(PyObject *type, const member *m, const char *wanted)
{
    PyErr_Format(type, "%s must be %s", m->name, wanted);
    return false;
}

static bool take_text(const char **out, const member *m, PyObject *value, PyObject *keep)
{
    Py_ssize_t size;
    if (!PyUnicode_Check(value))
        return refuse(PyExc_TypeError, m, "text");
    *out = PyUnicode_AsUTF8AndSize(value, &size);
    if (!*out || PyList_Append(keep, value) != 0)
        return false;
    return strlen(*out) == (size_t)size || refuse(PyExc_ValueError, m, "text without a NUL");
}

static bool take_texts(char *place, const member *m, PyObject *values, PyObject *keep)
{
    Py_ssize_t size = PyTuple_Size(values);
    size_t count = (size_t)size;
    const char **texts = size < 0 ? NULL : kept_block(keep, count, sizeof *texts);
    if (!texts)
        return false;
    for (Py_ssize_t i = 0; i < size; i++)
        if (!take_text(&texts[i], m, PyTuple_GetItem(values, i), keep))
            return false;
    *(const char ***)place = texts;
    *(size_t *)(place + sizeof texts) = count;
    return true;
}

static bool take_number(void *place, const member *m, PyObject *value)
{
    if (!PyIndex_Check(value))
        return refuse(PyExc_TypeError, m, "an integer");
    int overflow;
    long long number = PyLong_AsLongLongAndOverflow(value, &overflow);
    if (PyErr_Occurred())
        return false;
    bool is_wide = m->kind == INT64 || m->kind == SIZE;
    if (overflow || number < 0 || (!is_wide && number > INT32_MAX))
        return refuse(PyExc_ValueError, m, "neither negative nor that large");
    if (m->kind == INT64)
        *(int64_t *)place = number;
    else if (m->kind == SIZE)
        *(size_t *)place = (size_t)number;
    else
        *(int32_t *)place = (int32_t)number;
    return true;
}

static bool take(void *place, const member *m, PyObject *value, PyObject *keep)
{
    const char *text;
    switch (m->kind) {
    case FLAG:
        if (!PyBool_Check(value))
            return refuse(PyExc_TypeError, m, "True or False");
        *(bool *)place = value == Py_True;
        return true;
    case CHARACTER:
        if (!take_text(&text, m, value, keep))
            return false;
        *(char *)place = text[0];
        return strlen(text) == 1 || refuse(PyExc_ValueError, m, "one ASCII character");
    case TEXT:
        return take_text(place, m, value, keep);
    case TEXTS:
        return take_texts(place, m, value, keep);
    default:
        return take_number(place, m, value);
    }
}

void *options_from(const layout *form, PyObject *values, PyObject *keep)
{
    char *options = kept_block(keep, 1, form->size_bytes);
    if (!options)
        return NULL;
    *(size_t *)options = form->size_bytes;
    Py_ssize_t known = 0;
    for (const member *m = form->members; m->name; m++) {
        PyObject *value = PyDict_GetItemString(values, m->name);
        known += value != NULL;
        /* A dry_run of None is more likely a slip than a wish to write. */
        bool is_default = !value || (value == Py_None && m->kind != FLAG);
        if (!is_default && !take(options + m->offset, m, value, keep))
            return NULL;
    }
    if (known == PyDict_Size(values))
        return options;
    return PyErr_Format(PyExc_TypeError, "a key is not a member of %s", form->type);
}
