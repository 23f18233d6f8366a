/* The floodmark command: parse, run, print, and choose the exit code. */
#include <errno.h>
#include <string.h>
#include <sys/stat.h>

#include "console.h"
#include "help.h"
#include "progress.h"
#include "report.h"
#include "run.h"
#include "show.h"
#include "signals.h"
#include "temporary.h"

static fm_status open_table(cli_job *job, fm_error *err)
{
    const cli_arguments *arguments = job->arguments;
    fm_context_options context = FM_INIT(fm_context_options);
    context.threads = (size_t)arguments->values[CLI_THREADS].number;
    context.memory_bytes = (size_t)arguments->values[CLI_MEMORY].number;
    context.progress = cli_progress_show;
    fm_status status = fm_context_create(&job->ctx, &context, err);
    if (status != FM_OK)
        return status;
    cli_signals_watch(job->ctx);
    if (arguments->command->has_no_table)
        return FM_OK;
    const char *location = arguments->operands[0];
    struct stat about;
    if (stat(location, &about) == 0 && S_ISREG(about.st_mode))
        return cli_fail(err, FM_INVALID,
                        "%s is a file; a table is a folder, and comes first after '%s'", location,
                        arguments->command->name);
    fm_open_options options = FM_INIT(fm_open_options);
    options.options = arguments->values[CLI_OPTION].list.items;
    options.option_count = arguments->values[CLI_OPTION].list.count;
    options.allow_missing = arguments->command->creates_table;
    return fm_table_open(&job->table, job->ctx, location, &options, err);
}

static fm_status print_report(const cli_job *job, fm_error *err)
{
    const fm_node *root = fm_report_root(job->report);
    cli_sink *sink = cli_standard_output();
    fm_status status = FM_OK;
    if (cli_has(job->arguments, CLI_JSON) || !job->arguments->command->show)
        status = fm_report_write_json(job->report, cli_sink_write, sink, err);
    else
        job->arguments->command->show(root, job->arguments);
    cli_tell_notes(root);
    return sink->error ? FM_OK : status;
}

static cli_exit run(const cli_arguments *arguments)
{
    cli_job job = {arguments};
    fm_error err;
    cli_progress_start();
    fm_status status = open_table(&job, &err);
    if (status == FM_OK)
        status = arguments->command->run(&job, &err);
    cli_progress_stop();
    cli_signals_unwatch();
    if (status == FM_OK && job.report)
        status = print_report(&job, &err);
    if (status != FM_OK)
        cli_tell("floodmark: %s", err.message);
    fm_report_free(job.report);
    fm_table_close(job.table);
    fm_context_free(job.ctx);
    if (status == FM_CONFLICT)
        return CLI_CONFLICT;
    return status != FM_OK || job.failed_a_check ? CLI_FAILED : CLI_DONE;
}

/* A reader that has gone, as `head` does, has what it wanted. */
static cli_exit finish_output(cli_exit code, bool may_have_committed)
{
    cli_sink *sink = cli_standard_output();
    if (cli_sink_flush(sink) || sink->error == EPIPE)
        return code;
    cli_tell("floodmark: writing standard output: %s%s", strerror(sink->error),
             may_have_committed ? "; the command itself succeeded, so do not repeat it" : "");
    return code == CLI_DONE ? CLI_FAILED : code;
}

int main(int argc, char **argv)
{
    cli_console_start();
    cli_signals_ignore_writes();
    cli_arguments arguments;
    cli_exit code = cli_arguments_parse(&arguments, argv + 1, argc > 0 ? (size_t)argc - 1 : 0);
    bool may_have_committed = false;
    if (code == CLI_DONE && cli_has(&arguments, CLI_HELP)) {
        cli_help_show(arguments.command, arguments.group);
    } else if (code == CLI_DONE && cli_has(&arguments, CLI_VERSION)) {
        cli_say("floodmark %s", fm_version());
    } else if (code == CLI_DONE) {
        code = run(&arguments);
        may_have_committed = code == CLI_DONE && cli_use_of(arguments.command, CLI_DRY_RUN) &&
                             !cli_has(&arguments, CLI_DRY_RUN);
    }
    code = finish_output(code, may_have_committed);
    cli_arguments_release(&arguments);
    cli_temporary_unlink_all();
    /* Work that finished before the signal could stop it is reported as done. */
    if (code != CLI_DONE)
        cli_signals_raise_again();
    return (int)code;
}
