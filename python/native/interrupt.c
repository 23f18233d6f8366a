/* Python's handler only notes a signal for later, so ours goes in front of it during a call. The
 * call itself stays on the caller's thread, where a generator of input rows expects to run. */
#include "native.h"

#include <sched.h>
#include <signal.h>

static _Atomic(watch *) innermost;
static atomic_int running_handlers;

/* A library that is imported during a call, such as Polars, puts its handler in front of ours and
 * calls ours for good. So each handler of ours stands in front of one other only, or the chain
 * would become a loop. */
static struct sigaction earlier[4];
static size_t earlier_count;

static void on_interrupt(const struct sigaction *next, int number, siginfo_t *info, void *context)
{
    running_handlers++;
    if (next->sa_flags & SA_SIGINFO)
        next->sa_sigaction(number, info, context);
    else
        next->sa_handler(number);
    for (watch *w = innermost; w; w = w->outer) {
        w->fired = true;
        fm_context_cancel(w->ctx);
    }
    running_handlers--;
}

#define HANDLER(n)                                                                                 \
    static void before_##n(int number, siginfo_t *info, void *context)                             \
    {                                                                                              \
        on_interrupt(&earlier[n], number, info, context);                                          \
    }
HANDLER(0)
HANDLER(1)
HANDLER(2)
HANDLER(3)
static void (*const handlers[COUNT_OF(earlier)])(int, siginfo_t *, void *) = {before_0, before_1,
                                                                              before_2, before_3};

/* What the action stands in front of; null unless it is ours. */
static const struct sigaction *behind(const struct sigaction *action)
{
    for (size_t i = 0; i < earlier_count; i++)
        if (action->sa_sigaction == handlers[i])
            return &earlier[i];
    return NULL;
}

void watch_begin(watch *w, fm_context *ctx)
{
    w->outer = innermost;
    w->ctx = ctx;
    atomic_init(&w->fired, false);
    innermost = w;
    struct sigaction action;
    if (w->outer || sigaction(SIGINT, NULL, &action) != 0 || behind(&action) ||
        action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN)
        return;
    size_t i = 0;
    while (i < earlier_count && earlier[i].sa_handler != action.sa_handler)
        i++;
    if (i == COUNT_OF(earlier))
        return;
    earlier_count += i == earlier_count;
    earlier[i] = action;
    action.sa_sigaction = handlers[i];
    action.sa_flags |= SA_SIGINFO;
    sigaction(SIGINT, &action, NULL);
}

bool watch_end(watch *w)
{
    struct sigaction action;
    if (!w->outer && sigaction(SIGINT, NULL, &action) == 0 && behind(&action))
        sigaction(SIGINT, behind(&action), NULL);
    innermost = w->outer;
    while (running_handlers) /* one on another thread may still see `w` */
        sched_yield();
    fm_context_resume(w->ctx);
    return w->fired;
}
