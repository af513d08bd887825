#pragma once

#include "base/compiler.h"

enum gc_severity {
	GC_OFF = 1,
	GC_NOTE,
	GC_LOWERED, /* as a ceiling: a note because of a blind spot, which keeps the run from passing */
	GC_WARNING,
	GC_ERROR,
	GC_NEVER, /* as a threshold: above every finding */
};

struct gc_rule {
	const char *id;
	enum gc_severity severity;
	const char *summary;
	const char *explanation;
	const char *fix;
	const char *example; /* a call that breaks the rule, and the same call mended */

	enum gc_severity configured; /* by the RULES option, or 0 */
	long times_fired;
};

/* Defines gc_rule_NAME and registers it. Follow it with an initializer. */
#define GC_RULE(name)                                                                                    \
	extern struct gc_rule gc_rule_##name;                                                            \
	__attribute__((section("gc_rules"), used)) static struct gc_rule *const registered_rule_##name = \
		&gc_rule_##name;                                                                         \
	struct gc_rule gc_rule_##name

/* In no particular order. */
size_t gc_rule_count(void);
struct gc_rule *gc_rule_at(size_t index);

/* Ignores case. For an unknown id, returns NULL and sets `*error` to a heap message that names the nearest. */
struct gc_rule *gc_rule_named(const char *id, char **error);

const char *gc_severity_name(enum gc_severity severity);
/* Ignores case. 0 if there is none of that name. */
enum gc_severity gc_severity_named(const char *name);
