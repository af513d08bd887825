#include "cli/run-directory.h"

#include <dirent.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/options.h"
#include "report/trouble.h"

/* Anyone may write to it, but only the run's processes know its name: it is inside one that cannot be listed. */
char *gc_run_directory_open(void)
{
	char outer[] = P_tmpdir "/gpucheck-run-XXXXXX";
	char *path = mkdtemp(outer) ? gc_format("%s/XXXXXX", outer) : NULL;

	unsetenv(GC_RUN_DIR_VARIABLE);
	if (path && mkdtemp(path) && chmod(path, 0777) == 0 && chmod(outer, 0711) == 0 &&
	    setenv(GC_RUN_DIR_VARIABLE, path, 1) == 0)
		return path;
	rmdir(outer);
	free(path);
	return NULL;
}

/* A copy, since the two directories may be on different file systems, and the file another user's. */
static bool copy_file(const char *from, const char *to)
{
	size_t size;
	GC_AUTOFREE char *bytes = gc_read_file(from, SIZE_MAX, &size);
	int fd = bytes ? gc_create_file(to) : -1;
	bool written = fd >= 0 && gc_write_all(fd, bytes, size);

	return fd >= 0 && close(fd) == 0 && written;
}

static void take_report(const char *path, const char *report_dir, struct gc_merged *merged)
{
	GC_AUTOFREE char *destination = gc_format("%s/%s", report_dir, gc_base_name(path));

	if (!destination || !copy_file(path, destination))
		gc_merge_trouble(merged, "the report of another user's process could not be fetched");
}

static void take_link(const char *path, const char *report_dir, struct gc_merged *merged)
{
	char message[PATH_MAX] = "";

	if (readlink(path, message, sizeof(message) - 1) <= 0)
		return;

	GC_AUTOFREE char *text = gc_valid_utf8(message);
	GC_AUTOFREE char *expected = gc_format("%s/%s", report_dir, gc_base_name(message));
	if (gc_starts_with(gc_base_name(path), GC_LINK_TROUBLE))
		gc_merge_trouble(merged, text);
	else if (gc_starts_with(gc_base_name(path), GC_LINK_BLIND_SPOT))
		gc_json_set(merged->blind_spots, text, NULL);
	/* A report that is not where the run will look. One that is gone counts as unreadable. */
	else if (access(expected, F_OK) != 0)
		gc_merge_file(merged, message);
}

void gc_run_directory_close(const char *path, const char *report_dir, struct gc_merged *merged)
{
	GC_AUTOFREE struct dirent **entries = NULL;
	GC_AUTOFREE char *outer = gc_strdup(path);
	/* In this order reports come before the links to them. */
	int count = outer ? scandir(path, &entries, NULL, alphasort) : 0;

	for (int i = 0; i < count; i++) {
		GC_AUTOFREE struct dirent *entry = entries[i];
		GC_AUTOFREE char *file = gc_format("%s/%s", path, entry->d_name);

		if (gc_is_report_name(file))
			take_report(file, report_dir, merged);
		else
			take_link(file, report_dir, merged);
		unlink(file);
	}
	if (!outer || rmdir(path) != 0)
		return;
	*strrchr(outer, '/') = '\0';
	rmdir(outer);
}
