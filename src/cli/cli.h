#pragma once

#include "base/compiler.h"

enum { GC_EXIT_TROUBLE = 2, GC_EXIT_FINDINGS = 86 };

/* Each gets the arguments from its own name on, and returns the exit status. */
int gc_command_run(int argc, char **argv);
int gc_command_report(int argc, char **argv);
int gc_command_doctor(int argc, char **argv);
int gc_command_rules(int argc, char **argv);
int gc_command_explain(int argc, char **argv);

/* The absolute path of an installed file, given relative to the library directory. NULL after a complaint. */
char *gc_installed_file(const char *name);
