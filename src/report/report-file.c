#include "report/report-file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/keep-errno.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/coverage.h"
#include "report/options.h"
#include "report/report.h"
#include "report/suppressions.h"
#include "report/trouble.h"

enum { MAX_COMMAND_BYTES = 8 << 20 };

static json_object *process;
static char *path;
static char *_Atomic marker;
static bool inherited; /* those three are the parent process's */

static json_object *command_json(void)
{
	json_object *command = json_object_new_array();
	size_t size;
	GC_AUTOFREE char *words = gc_read_file("/proc/self/cmdline", MAX_COMMAND_BYTES, &size);

	for (size_t i = 0; words && i < size; i += strlen(words + i) + 1)
		gc_json_push(command, gc_json_text(words + i));
	return command;
}

static json_object *rank_json(void)
{
	/* torchrun, Open MPI, MPICH, PMIx, Slurm: the innermost launcher first. */
	static const char *const names[] = { "RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID" };

	for (size_t i = 0; i < GC_COUNT(names); i++) {
		const char *value = getenv(names[i]);
		char *end;

		if (!value || !*value)
			continue;

		long rank = strtol(value, &end, 10);
		if (!*end && rank >= 0)
			return json_object_new_int64(rank);
	}
	return NULL;
}

static void describe_process(void)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct timespec now;
	uint64_t unique;

	gethostname(host, sizeof(host) - 1);
	json_object_put(process);
	free(path);
	free(atomic_exchange(&marker, NULL));
	gc_store(inherited, false);
	process = json_object_new_object();
	gc_json_set(process, "pid", json_object_new_int(getpid()));
	gc_json_set(process, "host", gc_json_text(host));
	gc_json_set(process, "command", command_json());
	gc_json_set(process, "rank", rank_json());

	/* Host and pid are not enough: exec keeps both, and containers share both. */
	clock_gettime(CLOCK_REALTIME, &now);
	if (getrandom(&unique, sizeof(unique), GRND_NONBLOCK) != sizeof(unique))
		unique = (uint64_t)now.tv_sec << 30 | now.tv_nsec;
	path = gc_format("%s/" GC_REPORT_NAME_PREFIX "%s%s%d-%016" PRIx64 ".json", gc_options.report_dir,
			 gc_options.run_id ? gc_options.run_id : "", gc_options.run_id ? "-" : "", getpid(), unique);
	marker = path ? gc_format("%s" GC_UNWRITTEN_SUFFIX, path) : NULL;
}

static bool replace_file(const char *text)
{
	GC_AUTOFREE char *draft = gc_format("%s.tmp", path);

	if (!draft || !gc_make_directories(gc_options.report_dir))
		return false;

	int fd = gc_create_file(draft);
	if (fd < 0)
		return false;

	bool written = gc_write_all(fd, text, strlen(text)) && gc_write_all(fd, "\n", 1);
	if (close(fd) == 0 && written && rename(draft, path) == 0)
		return true;

	int error = errno;
	unlink(draft);
	errno = error;
	return false;
}

void gc_report_file_mark_unwritten(void)
{
	GC_KEEP_ERRNO;
	const char *name = gc_load(inherited) ? NULL : marker;
	int fd = name ? gc_create_file(name) : -1;

	if (fd >= 0)
		close(fd);
}

void gc_report_file_announce(void)
{
	if (path && !inherited)
		gc_link_for_run(gc_base_name(path), path);
}

/* NULL if some of it is missing for lack of memory. */
static json_object *report_json(json_object *findings, bool at_exit)
{
	uint64_t failures = gc_allocation_failures();
	json_object *root = json_object_new_object();

	gc_json_set(root, "schema", json_object_new_int(GC_REPORT_SCHEMA));
	gc_json_set(root, "process", json_object_get(process));
	gc_json_set(root, "findings", json_object_get(findings));
	if (gc_suppressions())
		gc_json_set(root, "suppressions", json_object_get(gc_suppressions()));
	gc_json_set(root, "coverage", gc_coverage_json());
	if (gc_trouble_text())
		gc_json_set(root, "trouble", gc_json_text(gc_trouble_text()));
	gc_json_set(root, "complete", json_object_new_boolean(at_exit && !gc_trouble_text()));
	if (gc_allocation_failures() == failures)
		return root;
	json_object_put(root);
	return NULL;
}

static bool try_saving(json_object *findings, bool at_exit)
{
	if (!path || inherited)
		describe_process();

	json_object *root = path ? report_json(findings, at_exit) : NULL;
	const char *text = root ? gc_json_serialize(root) : NULL;
	bool saved = text && replace_file(text);
	GC_KEEP_ERRNO;

	json_object_put(root);
	return saved;
}

void gc_report_file_save(json_object *findings, bool at_exit)
{
	bool had_trouble = gc_trouble_text();
	bool saved = try_saving(findings, at_exit);

	/* Once more, so that the file can at least say that memory was short. */
	if (!saved && (had_trouble = gc_allocation_failures()))
		saved = try_saving(findings, at_exit);
	if (saved && had_trouble && marker)
		unlink(marker);
	if (saved)
		return;
	gc_trouble("cannot write a report in %s: %s; findings go to stderr only", gc_options.report_dir,
		   strerror(errno));
	gc_report_file_mark_unwritten();
}

void gc_report_file_restart(void)
{
	/* Nothing is freed yet, for not every allocator works after a fork. */
	inherited = true;
}
