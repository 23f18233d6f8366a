/* Every fuzz target in one program; tests/fuzz/run.py drives it.
 *
 *     fuzz                                     lists the targets
 *     fuzz --target=NAME --seeds=FOLDER        writes the target's seeds
 *     fuzz --target=NAME [libFuzzer's words]   fuzzes, or replays files */
#include <stdio.h>
#include <stdlib.h>

#include "rig.h"

static const target *const targets[] = {
    &parquet_target,     &parquet_nested_target,  &parquet_splice_target,
    &manifest_target,    &binary_row_target,      &schema_target,
    &snapshot_target,    &btree_target,           &bitmap_target,
    &roaring_target,     &deletion_vector_target, &blob_target,
    &message_target,     &envelope_target,        &csv_target,
    &json_lines_target,  &predicate_target,       &type_target,
    &aws_profile_target, &small_parsers_target};

static const target *chosen;

int LLVMFuzzerInitialize(const int *count, char ***words);
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The linker puts this in the place of fm_crc32(). The seeds' writers store 0 and the readers
 * expect it, so a changed byte gets past every checksum, and a changed checksum still fails. */
uint32_t no_crc32(uint32_t crc, fm_bytes bytes) __asm__("__wrap_fm_crc32");
uint32_t no_crc32(uint32_t crc, fm_bytes bytes)
{
    /* The ends are read, so that ASan still checks the range. */
    const volatile uint8_t *data = bytes.data;
    if (bytes.size)
        (void)(data[0] + data[bytes.size - 1]);
    return crc;
}

static const char *setting(char **words, const char *prefix)
{
    for (; *words; words++)
        if (fm_text_starts_with(*words, prefix))
            return *words + strlen(prefix);
    return NULL;
}

static int write_seeds(const char *folder)
{
    rig r;
    fm_error err;
    rig_open(&r, chosen, &err);
    r.seed_folder = folder;
    fm_status status = chosen->make_seeds(&r);
    if (status != FM_OK)
        fprintf(stderr, "%s: %s\n", chosen->name, err.message);
    rig_close(&r);
    return status != FM_OK;
}

int LLVMFuzzerInitialize(const int *count, char ***words)
{
    const char *name = setting(*words, "--target=");
    const char *folder = setting(*words, "--seeds=");
    for (size_t i = 0; name && i < FM_COUNT_OF(targets); i++)
        if (strcmp(targets[i]->name, name) == 0)
            chosen = targets[i];
    if (chosen && !folder)
        return 0;
    for (size_t i = 0; !chosen && i < FM_COUNT_OF(targets); i++)
        puts(targets[i]->name);
    fflush(stdout);
    _Exit(chosen ? write_seeds(folder) : *count > 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fm_error err;
    (void)rig_run(chosen, (fm_bytes){data, size}, &err);
    return 0;
}
