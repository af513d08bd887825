/*
 * A line is "[12:34:56.789][THREAD][CUDA][E] text". Those about a failure come just before one whose text is
 * "Returning 1 (CUDA_ERROR_INVALID_VALUE) from CALL", but nothing marks the first of them.
 */
#include "cuda/driver-log.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cuda/driver.h"

enum { LOG_SIZE = 25600, LONGEST_PAUSE_IN_MILLISECONDS = 2 };

struct line {
	unsigned long milliseconds;
	const char *thread;
	const char *text;
};

static _Atomic unsigned first_unread;
static atomic_bool has_skipped;

void gc_driver_log_skip(void)
{
	unsigned end;

	if (GC_DRIVER(cuLogsCurrent)(&end, 0) != CUDA_SUCCESS)
		return;
	first_unread = end;
	has_skipped = true;
}

static unsigned long milliseconds_in(char *time)
{
	static const unsigned units[] = { 3600000, 60000, 1000, 1 };
	unsigned long total = 0;

	for (size_t i = 0; i < GC_COUNT(units) && time; i++)
		total += units[i] * strtoul(strsep(&time, ":."), NULL, 10);
	return total;
}

static struct line parse(char *text)
{
	struct line line = { .thread = "" };

	for (int field = 0; *text == '[' && strchr(text, ']'); field++) {
		char *value = strsep(&text, "]") + 1;

		if (field == 0)
			line.milliseconds = milliseconds_in(value);
		else if (field == 1)
			line.thread = value;
	}
	line.text = gc_trim(text);
	return line;
}

static bool ends_a_call(const struct line *line)
{
	return gc_starts_with(line->text, "Returning ");
}

static bool ends_this_call(const struct line *line, const char *api, CUresult result)
{
	GC_AUTOFREE char *words = gc_format("(%s) from %s", gc_result_name(result), api);
	const char *found = words && ends_a_call(line) ? strstr(line->text, words) : NULL;

	/* It may go on with a suffix such as _v2. */
	return found && (!found[strlen(words)] || found[strlen(words)] == '_');
}

static char *reasons_before(const struct line *lines, const struct line *end)
{
	const struct line *first = end;
	char *reasons = NULL;

	for (const struct line *line = end; line-- > lines;) {
		if (strcmp(line->thread, end->thread) != 0)
			continue;
		if (ends_a_call(line) || first->milliseconds - line->milliseconds > LONGEST_PAUSE_IN_MILLISECONDS)
			break;
		first = line;
	}
	for (const struct line *line = first; line < end; line++)
		if (strcmp(line->thread, end->thread) == 0)
			gc_append(&reasons, "%s%s", reasons ? "; " : "", line->text);
	return reasons;
}

char *gc_driver_log_about(const char *api, CUresult result)
{
	GC_AUTOFREE char *log = gc_zalloc(LOG_SIZE + 1);
	GC_AUTOFREE struct line *lines = NULL;
	unsigned start = first_unread;
	size_t size = LOG_SIZE;
	size_t count = 0;

	if (!log || GC_DRIVER(cuLogsDumpToMemory)(has_skipped ? &start : NULL, log, &size, 0) != CUDA_SUCCESS)
		return NULL;
	for (char *rest = log, *text; (text = strsep(&rest, "\n"));)
		if (*text && gc_reserve(&lines, count, sizeof(*lines)))
			lines[count++] = parse(text);
	while (count && !ends_this_call(&lines[count - 1], api, result))
		count--;
	return count ? reasons_before(lines, &lines[count - 1]) : NULL;
}
