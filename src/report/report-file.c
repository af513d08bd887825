#include "report/report-file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/coverage.h"
#include "report/options.h"
#include "report/print.h"
#include "report/report.h"
#include "report/suppressions.h"

enum { MAX_COMMAND_BYTES = 8 << 20 };

static json_object *process;
static char *path;
static bool complained;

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
}

static bool replace_file(const char *text)
{
	GC_AUTOFREE char *draft = gc_format("%s.tmp", path);

	if (!draft || !gc_make_directories(gc_options.report_dir))
		return false;

	int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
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

static void link_for_run(const char *target)
{
	GC_AUTOFREE char *link = gc_options.run_id && target ? gc_format(GC_RUN_LINKS_PREFIX "%s/%s", gc_options.run_id,
									 gc_base_name(target)) :
							       NULL;

	/* On another host there is no such directory, and the report has to be found by its name. */
	if (link && symlink(target, link) != 0)
		return;
}

void gc_report_file_announce(void)
{
	link_for_run(path);
}

void gc_report_file_save(json_object *findings, bool complete)
{
	json_object *root = json_object_new_object();

	if (!process)
		describe_process();
	gc_json_set(root, "schema", json_object_new_int(GC_REPORT_SCHEMA));
	gc_json_set(root, "process", json_object_get(process));
	gc_json_set(root, "findings", json_object_get(findings));
	if (gc_suppressions())
		gc_json_set(root, "suppressions", json_object_get(gc_suppressions()));
	gc_json_set(root, "coverage", gc_coverage_json());
	gc_json_set(root, "complete", json_object_new_boolean(complete));

	const char *text = root && path ? gc_json_serialize(root) : NULL;
	if (!(text && replace_file(text)) && !complained) {
		gc_complain("cannot write a report in %s: %s; findings go to stderr only", gc_options.report_dir,
			    strerror(errno));
		complained = true;

		GC_AUTOFREE char *unwritten = gc_format("%s.unwritten", path);
		link_for_run(unwritten);
	}
	json_object_put(root);
}

void gc_report_file_restart(void)
{
	json_object_put(process);
	free(path);
	process = NULL;
	path = NULL;
}
