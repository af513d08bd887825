#include "report/source.h"

#include <string.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"

enum { MAX_FILE_SIZE = 16 << 20, MAX_LINE_LENGTH = 200 };

struct source {
	struct gc_map_node node;
	char *contents;
	char **lines;
	size_t count;
};

static struct gc_map sources = GC_EMPTY_MAP;

static char *tidy(char *line)
{
	line = gc_trim(line);

	size_t length = strnlen(line, MAX_LINE_LENGTH);
	while (length && (line[length] & 0xc0) == 0x80)
		length--;
	line[length] = '\0';
	for (char *tab = line; (tab = strchr(tab, '\t'));)
		*tab = ' ';
	return gc_trim(line);
}

static void read_lines(struct source *source, const char *path)
{
	struct stat status;
	size_t size;

	if (stat(path, &status) != 0 || !S_ISREG(status.st_mode) || status.st_size > MAX_FILE_SIZE)
		return;
	source->contents = gc_read_file(path, MAX_FILE_SIZE, &size);
	for (char *rest = source->contents ? gc_skip_byte_order_mark(source->contents) : NULL;
	     rest && gc_reserve(&source->lines, source->count, sizeof(*source->lines));)
		source->lines[source->count++] = tidy(strsep(&rest, "\n"));
}

static const struct source *source_at(const char *path)
{
	uintptr_t key = gc_hash_text(0, path) | 1;
	struct source *source = (struct source *)gc_map_find(&sources, key);

	if (source || !path || !(source = gc_zalloc(sizeof(*source))))
		return source;
	read_lines(source, path);
	gc_map_insert(&sources, &source->node, key);
	return source;
}

const char *gc_source_line(const char *path, int64_t number)
{
	const struct source *source = source_at(path);

	return source && number > 0 && (uint64_t)number <= source->count ? source->lines[number - 1] : NULL;
}

bool gc_source_has_line(const char *path, const char *text)
{
	const struct source *source = source_at(path);

	for (size_t i = 0; source && i < source->count; i++)
		if (strcmp(source->lines[i], text) == 0)
			return true;
	return false;
}
