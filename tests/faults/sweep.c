#include "sweep.h"

#include <errno.h>

/* Between two checks for cancellation. */
enum {
    MOST_OPENS_UNCHECKED = 6
};

static const char *run(long *count, ending *how, const judge *j, const kind *k, long nth)
{
    fault planned = k->fault;
    planned.nth = nth;
    machine_start(&j->start, planned, 2);
    how->status =
        perform(j->command, &j->command->action, DISK_ROOT, FM_MAX(k->threads, 1), &how->err);
    *count = host.events;
    if (host.live_blocks)
        return "memory leaked";
    if (host.descriptors)
        return "a descriptor leaked";
    return how->status != FM_OK && !machine_has_struck() ? "it failed with no fault" : NULL;
}

static const char *judge_after(judge *j, const ending *how, loss lost, long seed)
{
    disk left = disk_after(&host.disk, lost, (uint64_t)seed);
    const char *wrong = judge_ending(j, &left, how);
    disk_release(&left);
    return wrong;
}

static void expect(ending *how, event struck)
{
    how->has_answered = true;
    if (struck == EVENT_ALLOCATION) {
        how->cause = FM_NO_MEMORY;
        how->words = "out of memory";
    } else if (struck == EVENT_CHECK) {
        how->cause = FM_CANCELLED;
        how->words = "cancelled";
    } else {
        how->cause = FM_IO;
        how->words = strerror(struck == EVENT_GROWTH ? ENOSPC : EIO);
        how->folder = DISK_ROOT;
        /* A publish that fails with EIO may yet arrive. */
        how->may_be_unsure = struck != EVENT_GROWTH;
    }
}

const char *inject_failure(long *count, ending *how, judge *j, const kind *k, long nth)
{
    event struck = k->fault.strikes;
    const char *wrong = run(count, how, j, k, nth);
    if (wrong)
        return wrong;
    if (struck == EVENT_CHECK && host.most_opens_unchecked > MOST_OPENS_UNCHECKED)
        return "it opens file after file with no check for cancellation";
    if (struck == EVENT_GROWTH && j->command->traits & FREES_ROOM && how->status != FM_OK)
        return "it needs room to free room";
    expect(how, struck);
    how->may_leave_files = host.removal_failed;
    wrong = judge_after(j, how, LOSE_NOTHING, 0);
    if (wrong || how->status != FM_OK)
        return wrong;
    /* Success in spite of the fault must be as durable as any other. */
    how->may_leave_files = true;
    return judge_after(j, how, LOSE_ALL, 0);
}

/* The machine stops before the nth change: none from then on has an effect. The last place is after
 * the command has answered, when its work must be durable. */
const char *inject_crash(long *count, ending *how, judge *j, const kind *k, long nth)
{
    const char *wrong = run(count, how, j, k, nth);
    ++*count;
    how->has_answered = !machine_has_struck();
    how->may_leave_files = true;
    return wrong ? wrong : judge_after(j, how, k->lost, nth);
}
