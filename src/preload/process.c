#include "preload/process.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "base/memory.h"
#include "base/stack.h"
#include "preload/dlsym.h"
#include "preload/inheritance.h"
#include "preload/thread.h"
#include "report/options.h"
#include "report/print.h"
#include "report/report-file.h"
#include "report/report.h"
#include "report/stderr.h"
#include "report/trouble.h"

/* Held back until the first GPU call, so that the other programs of a job stay quiet. */
static char *_Atomic option_complaints;

static void (*_Atomic final_check)(void);

void gc_process_at_exit(void (*check)(void))
{
	final_check = check;
}

static void (*_Atomic failure_check)(int status);

void gc_process_at_failure(void (*check)(int status))
{
	failure_check = check;
}

void gc_process_ends_with(int status)
{
	void (*check)(int) = atomic_load(&failure_check);

	if (check && status & 0xff && !gc_locks_held)
		check(status & 0xff);
}

static void restart_in_child(void)
{
	final_check = NULL;
	failure_check = NULL;
	gc_unlock_all_in_child();
	gc_stderr_restart();
	gc_threads_restart();
	gc_report_restart();
}

static atomic_bool guards_forks;

bool gc_process_guards_forks(void)
{
	return guards_forks;
}

void gc_process_guard_forks(void)
{
	if (atomic_exchange(&guards_forks, true))
		return;

	/* An allocator registers its own handlers when it is first used. */
	void *volatile first_use = malloc(1);
	free(first_use);
	pthread_atfork(gc_lock_all, gc_unlock_all, restart_in_child);
}

/* Registered before main, so it runs after the program's exit handlers and the libraries' destructors. */
static void finish(int status, void *unused)
{
	void (*check)(void) = atomic_load(&final_check);

	gc_process_ends_with(status);
	if (check && !gc_locks_held)
		check();
	if (!gc_locks_held)
		gc_report_close();
	/* glibc lets a handler call exit again: the remaining handlers run, and the last status wins. */
	if (gc_report_has_failed() && (status & 0xff) == 0 && gc_options.exit_code > 0)
		exit(gc_options.exit_code);
}

static void complain_of_memory(void)
{
	if (gc_trouble("an allocation of its own failed, so findings may be missing"))
		gc_report_file_mark_unwritten();
}

static void start(void)
{
	gc_stderr_start();
	gc_on_allocation_failure = complain_of_memory;
	option_complaints = gc_options_load();
	gc_inheritance_start();
	gc_process_guard_forks();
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

bool gc_process_exiting(void)
{
	return gc_is_called_from(gc_libc_dlsym(RTLD_NEXT, "exit"));
}
