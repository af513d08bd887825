#include "report/trouble.h"

#include <limits.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/keep-errno.h"
#include "report/options.h"
#include "report/print.h"

enum { MAX_TEXT = 1024 };

static atomic_bool claimed;
static const char *_Atomic published;

void gc_link_for_run(const char *name, const char *target)
{
	char link[2 * NAME_MAX];

	if (!gc_options.run_id)
		return;
	snprintf(link, sizeof(link), GC_RUN_LINKS_PREFIX "%s/%s", gc_options.run_id, name);
	/* On another host there is no such directory, and the report has to be found by its name. */
	if (symlink(target, link) != 0)
		return;
}

bool gc_trouble(const char *format, ...)
{
	static char text[MAX_TEXT];
	static char line[MAX_TEXT + sizeof("gpucheck: \n")];
	char name[sizeof(GC_TROUBLE_LINK_PREFIX "2147483647")];
	va_list arguments;
	GC_KEEP_ERRNO;

	if (atomic_exchange(&claimed, true))
		return false;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	published = text;
	snprintf(name, sizeof(name), GC_TROUBLE_LINK_PREFIX "%u", (unsigned)getpid());
	gc_link_for_run(name, text);
	gc_write_stderr(line, snprintf(line, sizeof(line), "gpucheck: %s\n", text));
	return true;
}

const char *gc_trouble_text(void)
{
	return published;
}

void gc_trouble_restart(void)
{
	published = NULL;
	claimed = false;
}
