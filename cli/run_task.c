/* task plan, task run and task commit. */
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "bytes.h"
#include "console.h"
#include "report.h"
#include "run.h"
#include "show.h"
#include "units.h"

#define TASK_PREFIX "task-"

static bool plans(const cli_arguments *arguments, const char *work)
{
    return strcmp(arguments->operands[1], work) == 0;
}

const char *cli_check_task_plan(const cli_arguments *arguments)
{
    bool has_column = arguments->operand_count > 2;
    if (!cli_has(arguments, CLI_OUTPUT) && !cli_has(arguments, CLI_DRY_RUN))
        return "task plan needs --output DIR";
    if (plans(arguments, "compact"))
        return has_column || cli_has(arguments, CLI_TYPE) || cli_has(arguments, CLI_REBUILD) ||
                       cli_has(arguments, CLI_MERGE)
                   ? "COL, --type, --rebuild and --merge are for index and refresh"
                   : NULL;
    if (!plans(arguments, "index") && !plans(arguments, "refresh"))
        return "the work to plan is compact, refresh or index";
    if (cli_has(arguments, CLI_FULL))
        return "--full is for compact";
    return plans(arguments, "index") && !has_column ? "planning an index needs a COL" : NULL;
}

typedef struct task_folder {
    const char *name;
    cli_texts written;
    fm_error failure;
} task_folder;

/* Tasks that an earlier plan has left would be run along with the new ones. */
static fm_status prepare_folder(const char *name, fm_error *err)
{
    if (cli_names_s3(name))
        return cli_fail(err, FM_UNSUPPORTED,
                        "tasks are written to local folders only; name one, and copy it to S3");
    if (mkdir(name, 0777) != 0 && errno != EEXIST)
        return cli_fail_errno(err, errno, "creating", name);
    DIR *folder = opendir(name);
    if (!folder)
        return cli_fail_errno(err, errno, "reading", name);
    const struct dirent *entry = readdir(folder);
    while (entry && strncmp(entry->d_name, TASK_PREFIX, strlen(TASK_PREFIX)) != 0)
        entry = readdir(folder);
    fm_status status = FM_OK;
    if (entry)
        status = cli_fail(err, FM_EXISTS, "%s holds %s of an earlier plan; name another folder",
                          name, entry->d_name);
    closedir(folder);
    return status;
}

static bool write_task(void *user, size_t number, size_t count, const void *data, size_t size_bytes)
{
    task_folder *folder = user;
    int digits = snprintf(NULL, 0, "%zu", count);
    char *path =
        cli_format("%s/" TASK_PREFIX "%0*zu", folder->name, digits < 4 ? 4 : digits, number);
    cli_texts_take(&folder->written, path);
    cli_output output;
    fm_status status = cli_output_open(&output, path, &folder->failure);
    if (status != FM_OK)
        return false;
    cli_sink_write(output.sink, data, size_bytes);
    return cli_output_finish(&output, FM_OK, &folder->failure) == FM_OK;
}

static fm_status plan_into(task_folder *folder, cli_job *job, fm_error *err)
{
    const cli_arguments *arguments = job->arguments;
    if (plans(arguments, "compact")) {
        fm_maintain_options options = cli_maintain_options(arguments);
        return fm_table_plan_compaction(&job->report, job->table, &options, write_task, folder,
                                        err);
    }
    fm_index_request request = cli_index_request(arguments);
    request.column = arguments->operand_count > 2 ? arguments->operands[2] : NULL;
    return (plans(arguments, "index") ? fm_table_plan_index : fm_table_plan_refresh)(
        &job->report, job->table, &request, write_task, folder, err);
}

fm_status cli_run_task_plan(cli_job *job, fm_error *err)
{
    task_folder folder = {cli_text(job->arguments, CLI_OUTPUT)};
    fm_status status =
        cli_has(job->arguments, CLI_DRY_RUN) ? FM_OK : prepare_folder(folder.name, err);
    if (status == FM_OK)
        status = plan_into(&folder, job, err);
    if (folder.failure.status != FM_OK)
        *err = folder.failure;
    for (size_t i = 0; status != FM_OK && i < folder.written.count; i++)
        unlink(folder.written.items[i]);
    cli_texts_release(&folder.written);
    return status;
}

static fm_task_options task_options(const cli_arguments *arguments)
{
    fm_task_options options = FM_INIT(fm_task_options);
    options.version = (int32_t)arguments->values[CLI_MESSAGE_VERSION].number;
    options.dry_run = cli_has(arguments, CLI_DRY_RUN);
    options.skip_overtaken = cli_has(arguments, CLI_SKIP_OVERTAKEN);
    return options;
}

/* The library removes the task's files unless its result has really been written. */
static bool write_result(void *sink, const void *data, size_t size_bytes)
{
    return cli_sink_write(sink, data, size_bytes) && cli_sink_flush(sink);
}

fm_status cli_run_task_run(cli_job *job, fm_error *err)
{
    fm_task_options options = task_options(job->arguments);
    fm_buffer task;
    cli_output output = {0};
    fm_status status = cli_bytes_read(&task, job->arguments->operands[1], err);
    if (status == FM_OK && !options.dry_run)
        status = cli_bytes_open(&output, cli_text(job->arguments, CLI_OUTPUT), err);
    if (status == FM_OK) {
        fm_status ran = fm_table_run_task(&job->report, job->table, &task, &options, write_result,
                                          output.sink, err);
        status = options.dry_run ? ran : cli_output_finish(&output, ran, err);
        /* Even a reader that has gone away has not got its result. */
        status = status == FM_OK ? ran : status;
    }
    free((void *)task.data);
    return status;
}

/* A killed run may have left its hidden temporary file. */
static int is_visible(const struct dirent *entry)
{
    return entry->d_name[0] != '.';
}

/* A folder stands for its files, since a large plan has more than a command line holds. */
static fm_status add_result_names(cli_texts *names, const char *operand, fm_error *err)
{
    struct stat file;
    struct dirent **entries;
    if (strcmp(operand, "-") == 0 || stat(operand, &file) != 0 || !S_ISDIR(file.st_mode)) {
        cli_texts_take(names, cli_format("%s", operand));
        return FM_OK;
    }
    int count = scandir(operand, &entries, is_visible, alphasort);
    if (count < 0)
        return cli_fail_errno(err, errno, "reading", operand);
    for (int i = 0; i < count; i++) {
        cli_texts_take(names, cli_format("%s/%s", operand, entries[i]->d_name));
        free(entries[i]);
    }
    free((void *)entries);
    return FM_OK;
}

fm_status cli_run_task_commit(cli_job *job, fm_error *err)
{
    const cli_arguments *arguments = job->arguments;
    fm_task_options options = task_options(arguments);
    cli_texts names = {0};
    fm_status status = FM_OK;
    for (size_t i = 1; status == FM_OK && i < arguments->operand_count; i++)
        status = add_result_names(&names, arguments->operands[i], err);
    fm_buffer *results = cli_resize(NULL, names.count, sizeof *results);
    size_t count = 0;
    for (; status == FM_OK && count < names.count; count++)
        status = cli_bytes_read(&results[count], names.items[count], err);
    if (status == FM_OK)
        status = fm_table_commit_results(&job->report, job->table, results, count, &options, err);
    for (size_t i = 0; i < count; i++)
        free((void *)results[i].data);
    free(results);
    cli_texts_release(&names);
    return status;
}

void cli_show_task_plan(const fm_node *report, const cli_arguments *arguments)
{
    int64_t count = cli_integer_at(report, "tasks");
    bool is_written = count && !cli_integer_at(report, "dry_run");
    cli_say("%s %s%s%s.", cli_integer_at(report, "dry_run") ? "Would plan" : "Planned",
            cli_counted(count, "task").text, is_written ? " in " : "",
            is_written ? cli_text(arguments, CLI_OUTPUT) : "");
    if (count)
        cli_show_maintain(report, arguments);
}

void cli_show_task_run(const fm_node *report, const cli_arguments *arguments)
{
    const char *name = cli_text(arguments, CLI_OUTPUT);
    if (cli_integer_at(report, "dry_run"))
        cli_say("Would run %s.", arguments->operands[1]);
    else if (!cli_names_standard_output(name))
        cli_say("Wrote %s of %s; the result to commit is %s.",
                cli_counted(cli_integer_at(report, "files_written"), "file").text,
                cli_size(cli_integer_at(report, "bytes_written")).text, name);
}

void cli_show_task_commit(const fm_node *report, const cli_arguments *arguments)
{
    static const char *const others[][2] = {{"results_committed_before", "committed before"},
                                            {"results_duplicate", "done by another result"},
                                            {"results_overtaken", "overtaken"}};
    int64_t used = cli_integer_at(report, "results_used");
    cli_say("%s %s.", cli_integer_at(report, "dry_run") ? "Would commit" : "Committed",
            cli_counted(used, "result").text);
    for (size_t i = 0; i < CLI_COUNT_OF(others); i++)
        if (cli_integer_at(report, others[i][0]))
            cli_say("  %s %s", cli_number(cli_integer_at(report, others[i][0])).text, others[i][1]);
    if (used)
        cli_show_maintain(report, arguments);
}
