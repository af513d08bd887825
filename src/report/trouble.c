#include "report/trouble.h"

#include <inttypes.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/keep-errno.h"
#include "base/map.h"
#include "report/options.h"
#include "report/stderr.h"

enum { MAX_TEXT = 1024 };

static atomic_bool claimed;
static const char *_Atomic published;

void gc_link_for_run(const char *kind, const char *message)
{
	char link[2 * NAME_MAX];

	if (!gc_options.run_dir)
		return;
	snprintf(link, sizeof(link), "%s/%s%" PRIx64, gc_options.run_dir, kind, gc_hash_text(0, message));
	/* On another host there is no such directory, and the report has to be found by its name. */
	if (symlink(message, link) != 0)
		return;
}

bool gc_trouble(const char *format, ...)
{
	static char text[MAX_TEXT];
	static char line[MAX_TEXT + sizeof("gpucheck: \n")];
	va_list arguments;
	GC_KEEP_ERRNO;

	if (atomic_exchange(&claimed, true))
		return false;
	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	published = text;
	gc_link_for_run(GC_LINK_TROUBLE, text);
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
