/* The driver-error note for a kernel name that is not in its module, with the names that are. */
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/text.h"
#include "cuda/rules/failure.h"
#include "cuda/rules/launch-rules.h"

enum { OFFERED_NAMES = 3, MAX_COMPARED_LENGTH = 256 };

struct offer {
	const char *wanted;
	char *names[OFFERED_NAMES]; /* nearest first */
	size_t distances[OFFERED_NAMES];
};

static size_t distance_to(const char *wanted, const char *name)
{
	/* A mangled name holds the plain one, which is the commonest mistake. */
	if (strstr(name, wanted))
		return 0;
	return gc_max(strlen(name), strlen(wanted)) > MAX_COMPARED_LENGTH ? SIZE_MAX : gc_edit_distance(wanted, name);
}

static void consider(const struct gc_kernel_info *kernel, void *argument)
{
	struct offer *offer = argument;
	size_t distance = distance_to(offer->wanted, kernel->name);
	size_t place = OFFERED_NAMES;

	while (place && (!offer->names[place - 1] || distance < offer->distances[place - 1]))
		place--;
	if (place == OFFERED_NAMES)
		return;
	free(offer->names[OFFERED_NAMES - 1]);
	for (size_t i = OFFERED_NAMES - 1; i > place; i--) {
		offer->names[i] = offer->names[i - 1];
		offer->distances[i] = offer->distances[i - 1];
	}
	offer->names[place] = gc_strdup(kernel->name);
	offer->distances[place] = distance;
}

void gc_check_missing_name(struct gc_call *call, const struct gc_object *source, const char *name)
{
	if (call->result != CUDA_ERROR_NOT_FOUND || !source || !name)
		return;
	call->check.explained = true;

	struct gc_finding *finding = gc_find(&call->check, &gc_rule_driver_error);
	if (!finding)
		return;

	struct gc_image image = gc_image_of(gc_source_of(source));
	struct offer offer = { .wanted = name };
	struct gc_code code;
	size_t cursor = 0;
	if (gc_image_next(&image, &cursor, &code))
		gc_code_kernels(&code, consider, &offer);
	gc_say(finding, "%s failed with CUDA_ERROR_NOT_FOUND: the %s has no kernel '%s'", call->check.api,
	       gc_kinds[source->entry.kind].name, name);
	for (size_t i = 0; i < OFFERED_NAMES; i++) {
		if (offer.names[i])
			gc_say(finding, "%s%s", i ? ", " : "; the nearest are ", offer.names[i]);
		free(offer.names[i]);
	}
	gc_advise(finding, "Ask for a C++ kernel by its mangled name, or declare it extern \"C\".");
	gc_datum(finding, "result", call->result);
	gc_relate(finding, source->created.stack, "the %s was loaded here", gc_kinds[source->entry.kind].name);
	gc_submit(finding);
}
