/* The calls by which a program chooses a file for standard error. */
#include <stdio.h>
#include <unistd.h>

#include "preload/dlsym.h"
#include "report/stderr.h"

GC_STAND_IN_FOR(dup2);
GC_STAND_IN_FOR(dup3);
GC_STAND_IN_FOR(freopen);
GC_STAND_IN_FOR(freopen64);

static int notice_descriptor(int fd)
{
	if (fd == STDERR_FILENO)
		gc_stderr_redirected();
	return fd;
}

static FILE *notice_stream(FILE *stream)
{
	if (stream == stderr)
		gc_stderr_redirected();
	return stream;
}

int dup2(int old, int new)
{
	return notice_descriptor(GC_NEXT(dup2)(old, new));
}

int dup3(int old, int new, int flags)
{
	return notice_descriptor(GC_NEXT(dup3)(old, new, flags));
}

FILE *freopen(const char *path, const char *mode, FILE *stream)
{
	return notice_stream(GC_NEXT(freopen)(path, mode, stream));
}

FILE *freopen64(const char *path, const char *mode, FILE *stream)
{
	return notice_stream(GC_NEXT(freopen64)(path, mode, stream));
}
