#include "preload/process.h"
#include "base/keep-errno.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>
#include <unwind.h>

#include "base/lock.h"
#include "preload/dlsym.h"
#include "preload/thread.h"
#include "report/options.h"
#include "report/print.h"
#include "report/report.h"

/* Held back until the first GPU call, so that the other programs of a job stay quiet. */
static char *_Atomic option_complaints;

static void (*_Atomic final_check)(void);

void gc_process_at_exit(void (*check)(void))
{
	final_check = check;
}

static void restart_in_child(void)
{
	final_check = NULL;
	gc_unlock_all();
	gc_threads_restart();
	gc_report_restart();
}

/* Registered before main, so it runs after the program's exit handlers and the libraries' destructors. */
static void finish(int status, void *unused)
{
	if (final_check)
		final_check();
	/* glibc lets a handler call exit again: the remaining handlers run, and the last status wins. */
	if (gc_report_close() && (status & 0xff) == 0 && gc_options.exit_code > 0)
		exit(gc_options.exit_code);
}

static void start(void)
{
	option_complaints = gc_options_load();
	pthread_atfork(gc_lock_all, gc_unlock_all, restart_in_child);
	on_exit(finish, NULL);
}

void gc_process_start(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	GC_KEEP_ERRNO;

	pthread_once(&once, start);
}

void gc_process_uses_gpu(void)
{
	gc_process_start();
	gc_complain_of_each(atomic_exchange(&option_complaints, NULL), " (ignored)");
	gc_report_open();
}

static _Unwind_Reason_Code stop_at(struct _Unwind_Context *context, void *argument)
{
	uintptr_t *function = argument;

	if (_Unwind_GetRegionStart(context) != *function)
		return _URC_NO_REASON;
	*function = 0;
	return _URC_END_OF_STACK;
}

bool gc_process_exiting(void)
{
	uintptr_t sought = (uintptr_t)gc_libc_dlsym(RTLD_NEXT, "exit");

	_Unwind_Backtrace(stop_at, &sought);
	return !sought;
}
