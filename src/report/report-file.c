/*
 * A new finding is added to the end of the file, even where it belongs in an earlier entry, and a new count waits. Each
 * of those runs up a debt in bytes, and the file is written anew once the debt is most of its size.
 */
#include "report/report-file.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/keep-errno.h"
#include "base/memory.h"
#include "base/text.h"
#include "report/coverage.h"
#include "report/growing-file.h"
#include "report/options.h"
#include "report/report.h"
#include "report/suppressions.h"
#include "report/trouble.h"

enum {
	MAX_COMMAND_BYTES = 8 << 20,
	SMALL_FILE_SIZE = 32 << 10, /* up to which each save writes the whole file */
	DEBT_OF_A_COUNT = 1 << 10,
};

static json_object *process;
static struct gc_growing_file file;
static char *_Atomic marker;
static off_t debt;
static bool has_entries;
static bool is_behind; /* a save has failed */
static bool inherited; /* all of that is the parent process's */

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

static void place_file(const char *directory, const char *name)
{
	char *path = name ? gc_format("%s/%s", directory, name) : NULL;

	free(file.path);
	file = (struct gc_growing_file){ .path = path };
	free(atomic_exchange(&marker, path ? gc_format("%s" GC_UNWRITTEN_SUFFIX, path) : NULL));
}

static void describe_process(void)
{
	char host[HOST_NAME_MAX + 1] = "";
	struct timespec now;
	uint64_t unique;

	gethostname(host, sizeof(host) - 1);
	json_object_put(process);
	place_file(NULL, NULL);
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

	GC_AUTOFREE char *name =
		gc_format(GC_REPORT_NAME_PREFIX "%s%s%d-%016" PRIx64 ".json",
			  gc_options.run_id ? gc_options.run_id : "", gc_options.run_id ? "-" : "", getpid(), unique);
	place_file(gc_options.report_dir, name);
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
	if (file.path && !inherited)
		gc_link_for_run(GC_LINK_REPORT, file.path);
}

struct save {
	const struct gc_ledger *ledger;
	json_object *finding;
	bool at_exit;
	uint64_t failures; /* of allocations, before it. After one more, pieces of the text may be missing */
};

/* Takes over `container`. */
static bool print_contents(FILE *out, json_object *container, int depth, const struct save *save)
{
	gc_json_print_contents(out, container, depth);
	json_object_put(container);
	return gc_allocation_failures() == save->failures;
}

static bool write_all_findings(FILE *out, void *argument)
{
	const struct save *save = argument;
	json_object *head = json_object_new_object();
	json_object *findings = json_object_new_array();

	gc_json_set(head, "schema", json_object_new_int(GC_REPORT_SCHEMA));
	gc_json_set(head, "process", json_object_get(process));
	if (gc_suppressions())
		gc_json_set(head, "suppressions", json_object_get(gc_suppressions()));

	json_object *frame_list = gc_json_set(head, "frames", json_object_new_array());
	for (const struct gc_site *site = save->ledger->sites; site; site = site->next)
		gc_json_push(findings, gc_site_json(site, frame_list));
	has_entries = save->ledger->sites;
	fputc('{', out);
	print_contents(out, head, 0, save);
	fputs(",\n  \"findings\": [", out);
	return print_contents(out, findings, 1, save);
}

static bool write_one_finding(FILE *out, void *argument)
{
	const struct save *save = argument;
	json_object *findings = json_object_new_array();

	gc_json_push(findings, json_object_get(save->finding));
	fputs(has_entries ? "," : "", out);
	has_entries = true;
	return print_contents(out, findings, 1, save);
}

static bool write_tail(FILE *out, void *argument)
{
	const struct save *save = argument;
	json_object *tail = json_object_new_object();

	gc_json_set(tail, "coverage", gc_coverage_json());
	if (gc_trouble_text())
		gc_json_set(tail, "trouble", gc_json_text(gc_trouble_text()));
	gc_json_set(tail, "complete", json_object_new_boolean(save->at_exit && !gc_trouble_text()));
	fputs("\n  ],", out);
	return print_contents(out, tail, 0, save) && fputs("\n}\n", out) >= 0;
}

static bool replace(struct save *save)
{
	save->failures = gc_allocation_failures();
	debt = 0;
	return file.path &&
	       gc_growing_file_replace(&file, &(struct gc_file_parts){ write_all_findings, write_tail, save });
}

/* A process of another user may have no right to the report directory. The run fetches the file from its own. */
static bool replace_in_run_directory(struct save *save)
{
	GC_AUTOFREE char *name = gc_strdup(gc_base_name(file.path));

	place_file(gc_options.run_dir, name);
	return replace(save);
}

static bool is_in_run_directory(void)
{
	return gc_options.run_dir && file.path && gc_starts_with(file.path, gc_options.run_dir);
}

static bool write_whole(struct save *save)
{
	if (!file.path || inherited)
		describe_process();
	if (!file.path)
		return false;
	if ((is_in_run_directory() || gc_make_directories(gc_options.report_dir)) && replace(save))
		return true;
	return (errno == EACCES || errno == EPERM) && gc_options.run_dir && !is_in_run_directory() &&
	       replace_in_run_directory(save);
}

static bool write_change(struct save *save, enum gc_change change)
{
	off_t size = file.current.body_size;

	if (change == GC_CHANGE_ANY || inherited || is_behind || size <= SMALL_FILE_SIZE || debt > size / 5 * 4)
		return false;
	if (change == GC_CHANGE_COUNT) {
		debt += DEBT_OF_A_COUNT;
		return true;
	}
	save->failures = gc_allocation_failures();
	if (!gc_growing_file_extend(&file, &(struct gc_file_parts){ write_one_finding, write_tail, save }))
		return false;
	debt += change == GC_CHANGE_ROUTE ? file.current.body_size - size : 0;
	return true;
}

void gc_report_file_save(const struct gc_ledger *ledger, enum gc_change change, json_object *finding, bool at_exit)
{
	struct save save = { .ledger = ledger, .finding = finding, .at_exit = at_exit };
	bool saved = write_change(&save, change);
	bool had_trouble = !saved && gc_trouble_text();

	saved = saved || write_whole(&save);
	/* Once more, so that the file can at least say that memory was short. */
	if (!saved && (had_trouble = gc_allocation_failures()))
		saved = write_whole(&save);
	is_behind = !saved;
	if (saved && had_trouble && marker)
		unlink(marker);
	if (saved && is_in_run_directory())
		chmod(file.path, 0644);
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
