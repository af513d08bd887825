/* Device addresses are an inaccessible region of the process. Their bytes are kept in a second region beside it. */
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "sim/sim.h"

#define DEVICE_MEMORY (UINT64_C(80) << 30)

enum { ALIGNMENT = 512, PAGE = 2 << 20 };

struct gap {
	struct gap *next;
	uint64_t base;
	uint64_t size;
};

static uint64_t space;
static uint64_t space_size = UINT64_C(1) << 38;
static uint64_t used;
static struct gap *gaps;
static void *tree;

static uint64_t round_up(uint64_t value, uint64_t unit)
{
	return (value + unit - 1) / unit * unit;
}

/* Smaller where the process may not have that much, as under valgrind. */
static bool reserve_space(void)
{
	for (; space_size >= PAGE; space_size /= 2) {
		size_t size = 2 * space_size + PAGE;
		char *region = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		if (region == MAP_FAILED)
			continue;
		space = round_up((uintptr_t)region, PAGE);
		if (mprotect((void *)(space + space_size), space_size, PROT_READ | PROT_WRITE) == 0)
			return true;
		munmap(region, size);
	}
	space = 0;
	return false;
}

/* Gaps are never joined, so the smallest that fits is taken; of equals, the newest. */
static struct gap **gap_for(uint64_t size, uint64_t alignment)
{
	struct gap **best = NULL;

	for (struct gap **link = &gaps; *link && !(best && (*best)->size == size); link = &(*link)->next)
		if ((*link)->size >= size && (*link)->base % alignment == 0 && (!best || (*link)->size < (*best)->size))
			best = link;
	return best;
}

uint64_t sim_take_addresses(uint64_t size, uint64_t alignment)
{
	if (size > space_size || (!space && !reserve_space()))
		return 0;
	size = round_up(size, ALIGNMENT);
	alignment = gc_max(alignment, size >= PAGE ? PAGE : ALIGNMENT);

	struct gap **link = gap_for(size, alignment);
	if (link) {
		struct gap *gap = *link;
		uint64_t base = gap->base;

		*gap = (struct gap){ gap->next, base + size, gap->size - size };
		if (!gap->size) {
			*link = gap->next;
			free(gap);
		}
		return base;
	}
	if (round_up(used, alignment) + size > space_size)
		return 0;
	used = round_up(used, alignment) + size;
	return space + used - size;
}

void sim_give_addresses(uint64_t base, uint64_t size)
{
	struct gap *gap = sim_allocate(sizeof(*gap));

	*gap = (struct gap){ gaps, base, round_up(size, ALIGNMENT) };
	gaps = gap;
}

char *sim_bytes_at(uint64_t address)
{
	return (char *)(address + (address - space < space_size && space ? space_size : 0));
}

static int compare(const void *a, const void *b)
{
	const struct sim_memory *first = a;
	const struct sim_memory *second = b;

	return (first->base >= second->base + second->size) - (second->base >= first->base + first->size);
}

static struct sim_memory *overlapping(uint64_t base, uint64_t size)
{
	struct sim_memory **found = tfind(&(struct sim_memory){ .base = base, .size = size }, &tree, compare);

	return found ? *found : NULL;
}

struct sim_memory *sim_memory_at(uint64_t address)
{
	return overlapping(address, 1);
}

static void release(struct sim_object *object)
{
	struct sim_memory *memory = (struct sim_memory *)object;

	tdelete(memory, &tree, compare);
	if (memory->kind == SIM_MANAGED || memory->kind == SIM_PINNED)
		munmap((void *)memory->base, memory->size);
	else if (memory->kind != SIM_REGISTERED && memory->kind != SIM_MAPPED)
		sim_give_addresses(memory->base, memory->extent);
}

struct sim_memory *sim_add_memory(enum sim_memory_kind kind, uint64_t base, uint64_t size, struct sim_context *context)
{
	struct sim_memory *memory = sim_new(SIM_MEMORY, sizeof(*memory), context ? context->root : NULL, NULL);

	memory->object.release = release;
	memory->base = base;
	memory->size = memory->extent = size;
	memory->kind = kind;
	memory->awaits_replay = kind == SIM_GRAPH_OWNED;
	memory->device = context ? context->device->ordinal : 0;
	tsearch(memory, &tree, compare);
	return memory;
}

static CUresult allocate(enum sim_memory_kind kind, void *result, size_t size)
{
	struct sim_context *context;
	uint64_t base = 0;

	SIM_TRY(sim_current(&context));
	SIM_TRY(sim_unsafe_call());
	if (!result || !size)
		return CUDA_ERROR_INVALID_VALUE;
	if (size <= DEVICE_MEMORY)
		base = kind == SIM_PLAIN ?
			       sim_take_addresses(size, 1) :
			       (uintptr_t)mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (!base || base == (uintptr_t)MAP_FAILED)
		return CUDA_ERROR_OUT_OF_MEMORY;
	sim_add_memory(kind, base, size, context);
	__builtin_memcpy(result, &base, sizeof(base));
	return CUDA_SUCCESS;
}

CUresult sim_cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
	return allocate(SIM_PLAIN, address, size);
}

CUresult sim_cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height, unsigned element)
{
	*pitch = round_up(width, ALIGNMENT);
	return allocate(SIM_PLAIN, address, *pitch * height);
}

CUresult sim_cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
	return allocate(SIM_MANAGED, address, size);
}

CUresult sim_cuMemAllocHost_v2(void **address, size_t size)
{
	return allocate(SIM_PINNED, address, size);
}

CUresult sim_cuMemHostAlloc(void **address, size_t size, unsigned flags)
{
	return allocate(SIM_PINNED, address, size);
}

CUresult sim_cuMemHostRegister(void *address, size_t size, unsigned flags)
{
	struct sim_context *context;

	SIM_TRY(sim_current(&context));
	if (!address || !size)
		return CUDA_ERROR_INVALID_VALUE;
	if (overlapping((uintptr_t)address, size))
		return CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED;
	sim_add_memory(SIM_REGISTERED, (uintptr_t)address, size, context);
	return CUDA_SUCCESS;
}

void sim_free(struct sim_memory *memory)
{
	if (memory->kind == SIM_GRAPH_OWNED)
		memory->awaits_replay = true;
	else
		sim_delete(&memory->object);
}

static CUresult free_one_of(unsigned kinds, uint64_t address)
{
	struct sim_memory *memory = sim_memory_at(address);
	struct sim_context *context;

	SIM_TRY(sim_current(&context));
	if (!address)
		return CUDA_SUCCESS;
	SIM_TRY(sim_unsafe_call());
	if (!memory || memory->base != address || !(kinds >> memory->kind & 1) || memory->object.parent ||
	    memory->awaits_replay)
		return CUDA_ERROR_INVALID_VALUE;
	SIM_TRY(sim_wait(context));
	sim_free(memory);
	return CUDA_SUCCESS;
}

CUresult sim_cuMemFree_v2(CUdeviceptr address)
{
	return free_one_of(1 << SIM_PLAIN | 1 << SIM_MANAGED | 1 << SIM_POOLED | 1 << SIM_GRAPH_OWNED, address);
}

CUresult sim_cuMemFreeHost(void *address)
{
	return free_one_of(1 << SIM_PINNED, (uintptr_t)address);
}

CUresult sim_cuMemHostUnregister(void *address)
{
	return sim_memory_at((uintptr_t)address) ? free_one_of(1 << SIM_REGISTERED, (uintptr_t)address) :
						   CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED;
}

CUresult sim_cuDeviceTotalMem_v2(size_t *size, CUdevice ordinal)
{
	*size = DEVICE_MEMORY;
	return sim_device(ordinal) ? CUDA_SUCCESS : CUDA_ERROR_INVALID_DEVICE;
}

CUresult sim_cuMemGetInfo_v2(size_t *available, size_t *total)
{
	struct sim_context *context;

	SIM_TRY(sim_current(&context));
	*available = *total = DEVICE_MEMORY;
	SIM_FOREACH(struct sim_memory, memory, SIM_MEMORY)
		if (memory->device == context->device->ordinal && sim_bytes_at(memory->base) != (char *)memory->base)
			*available -= gc_min(*available, memory->size);
	return CUDA_SUCCESS;
}
