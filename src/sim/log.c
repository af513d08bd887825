/* The error log, in the real driver's format. */
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "sim/sim.h"

static char lines[100][256];
static unsigned written;

void sim_log(const char *text)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	snprintf(lines[written++ % GC_COUNT(lines)], sizeof(*lines), "[%02ld:%02ld:%02ld.%03ld][%ld][CUDA][E] %s\n",
		 now.tv_sec / 3600 % 24, now.tv_sec / 60 % 60, now.tv_sec % 60, now.tv_nsec / 1000000,
		 syscall(SYS_gettid), text);
}

CUresult sim_cuLogsCurrent(unsigned *iterator, unsigned flags)
{
	*iterator = written;
	return CUDA_SUCCESS;
}

CUresult sim_cuLogsDumpToMemory(unsigned *iterator, char *buffer, size_t *size, unsigned flags)
{
	size_t used = 0;

	for (unsigned i = gc_max(iterator ? *iterator : 0, written - gc_min(written, GC_COUNT(lines))); i < written;
	     i++) {
		const char *line = lines[i % GC_COUNT(lines)];

		if (used + strlen(line) >= *size)
			break;
		used = stpcpy(buffer + used, line) - buffer;
	}
	*size = used;
	return iterator ? sim_cuLogsCurrent(iterator, flags) : CUDA_SUCCESS;
}
