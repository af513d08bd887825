#include "report/rule.h"

#include <strings.h>

#include "base/text.h"

/* The linker defines these around the section that GC_RULE fills. */
extern struct gc_rule *const gc_rules_start[] __asm__("__start_gc_rules") __attribute__((visibility("hidden")));
extern struct gc_rule *const gc_rules_stop[] __asm__("__stop_gc_rules") __attribute__((visibility("hidden")));

static const char *const severity_names[] = {
	[GC_OFF] = "off", [GC_NOTE] = "note", [GC_WARNING] = "warning", [GC_ERROR] = "error", [GC_NEVER] = "never",
};

size_t gc_rule_count(void)
{
	return ((uintptr_t)gc_rules_stop - (uintptr_t)gc_rules_start) / sizeof(void *);
}

struct gc_rule *gc_rule_at(size_t index)
{
	return gc_rules_start[index];
}

struct gc_rule *gc_rule_named(const char *id, char **error)
{
	struct gc_nearest nearest = { .wanted = id };

	for (size_t i = 0; i < gc_rule_count(); i++) {
		if (strcasecmp(gc_rule_at(i)->id, id) == 0)
			return gc_rule_at(i);
		gc_nearest_offer(&nearest, gc_rule_at(i)->id);
	}
	*error = gc_format("there is no rule '%s'; the nearest is '%s', and 'gpucheck rules' lists all", id,
			   nearest.best);
	return NULL;
}

const char *gc_severity_name(enum gc_severity severity)
{
	return severity_names[severity == GC_LOWERED ? GC_NOTE : severity];
}

enum gc_severity gc_severity_named(const char *name)
{
	for (enum gc_severity severity = GC_OFF; severity <= GC_NEVER; severity++)
		if (severity_names[severity] && strcasecmp(severity_names[severity], name) == 0)
			return severity;
	return 0;
}
