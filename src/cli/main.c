#include <argp.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cli/cli.h"
#include "report/print.h"

static const struct command {
	const char *name;
	int (*run)(int argc, char **argv);
	const char *summary;
} commands[] = {
	{ "run", gc_command_run, "run a program and its children under the checker" },
	{ "report", gc_command_report, "merge reports into text, JSON, SARIF, JUnit, GitHub annotations or HTML" },
	{ "doctor", gc_command_doctor, "check that gpucheck works on this machine" },
	{ "rules", gc_command_rules, "list the rules" },
	{ "explain", gc_command_explain, "say what a rule means and how to fix its findings" },
};

/* A job that preloads AddressSanitizer for its program does so for this command too, which keeps what it allocates. */
GC_EXPORT int gc_skip_leak_check(void) __asm__("__lsan_is_turned_off");

int gc_skip_leak_check(void)
{
	return true;
}

char *gc_installed_file(const char *name)
{
	GC_AUTOFREE char *program = realpath("/proc/self/exe", NULL);
	int directory_length = program ? (int)(gc_base_name(program) - program) : 0;
	GC_AUTOFREE char *wanted = gc_format("%.*s" GC_BINDIR_TO_LIBDIR "/%s", directory_length, program, name);
	char *path = wanted ? realpath(wanted, NULL) : NULL;

	if (!path)
		gc_complain("cannot find %s: %s", wanted, strerror(errno));
	return path;
}

static void print_help(FILE *out)
{
	fputs("Usage: gpucheck COMMAND [ARGUMENT...]\nChecks how a program uses the GPU, without rebuilding it.\n\n",
	      out);
	for (size_t i = 0; i < GC_COUNT(commands); i++)
		fprintf(out, "  %-9s%s\n", commands[i].name, commands[i].summary);
	fputs("\nExamples:\n"
	      "  gpucheck run -- pytest tests/\n"
	      "  gpucheck report --output findings.html gpucheck-reports\n"
	      "  gpucheck explain zero-volume-grid\n\n"
	      "'gpucheck COMMAND --help' gives a command's options, and --version the version.\n",
	      out);
}

static int dispatch(int argc, char **argv)
{
	struct gc_nearest nearest = { .wanted = argv[0] };

	if (strcmp(argv[0], "--help") == 0 || strcmp(argv[0], "-h") == 0 || strcmp(argv[0], "help") == 0) {
		print_help(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[0], "--version") == 0) {
		puts("gpucheck " PACKAGE_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < GC_COUNT(commands); i++) {
		if (strcmp(argv[0], commands[i].name) == 0) {
			/* argp names the program after this. */
			argv[0] = program_invocation_name = gc_format("gpucheck %s", commands[i].name);
			return commands[i].run(argc, argv);
		}
		gc_nearest_offer(&nearest, commands[i].name);
	}
	gc_complain("there is no command '%s'; the nearest is '%s', and --help lists all", argv[0], nearest.best);
	return GC_EXIT_TROUBLE;
}

int main(int argc, char **argv)
{
	if (argc < 2) {
		print_help(stderr);
		return GC_EXIT_TROUBLE;
	}
	argp_err_exit_status = GC_EXIT_TROUBLE;

	int status = dispatch(argc - 1, argv + 1);
	if (fflush(stdout) == 0 && !ferror(stdout))
		return status;
	gc_complain("cannot write to standard output: %s", strerror(errno));
	return GC_EXIT_TROUBLE;
}
