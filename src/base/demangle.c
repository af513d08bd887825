#include "base/demangle.h"

#include <setjmp.h>
#include <string.h>

/* Otherwise libiberty.h declares a basename that clashes with glibc's. */
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

#include "base/large-stack.h"
#include "base/memory.h"
#include "base/text.h"

struct spelling {
	jmp_buf too_long;
	size_t length;
	char text[GC_MAX_READABLE_NAME + 1];
};

static atomic_bool was_too_long;

/* The demangler keeps everything on the stack, so it can be left at any point. */
static void append(const char *piece, size_t length, void *argument)
{
	struct spelling *spelling = argument;

	if (length > GC_MAX_READABLE_NAME - spelling->length)
		longjmp(spelling->too_long, 1);
	memcpy(spelling->text + spelling->length, piece, length);
	spelling->text[spelling->length += length] = '\0';
}

static bool spell(const char *name, struct spelling *spelling)
{
	/* The default recursion limit refuses names over about 1,000 characters, which kernels often have. */
	int options = DMGL_PARAMS | DMGL_ANSI | DMGL_RET_DROP | DMGL_NO_RECURSE_LIMIT;

	spelling->length = 0;
	if (setjmp(spelling->too_long)) {
		was_too_long = true;
		return false;
	}
	if (strlen(name) > GC_MAX_MANGLED_NAME)
		longjmp(spelling->too_long, 1);
	return cplus_demangle_v3_callback(name, options, append, spelling) && spelling->length;
}

char *gc_demangle(const char *name)
{
	static const char type_name[] = "typeinfo name for ";
	struct spelling spelling;

	if (!name || !gc_starts_with(name, "_Z") || !spell(name, &spelling))
		return gc_strdup(name);
	/* SYCL names a kernel by the symbol of its type's name. */
	return gc_strdup(spelling.text + (gc_starts_with(spelling.text, type_name) ? strlen(type_name) : 0));
}

struct demangling {
	const char *name;
	char *readable;
};

static void demangle(void *argument)
{
	struct demangling *demangling = argument;

	demangling->readable = gc_demangle(demangling->name);
}

char *gc_readable_name(const char *name)
{
	struct demangling demangling = { .name = name };

	gc_on_large_stack(demangle, &demangling);
	return demangling.readable;
}

bool gc_name_was_too_long(void)
{
	return was_too_long;
}
