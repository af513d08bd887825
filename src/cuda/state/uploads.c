#include "cuda/state/uploads.h"

#include <string.h>

#include "base/keep-errno.h"
#include "base/lock.h"
#include "base/probe.h"

enum { MOST_UPLOADS = 64, PIECE = 64, MOST_PIECES = 16 };

/* Under GC_LOCK_ORDER, oldest first. */
static struct gc_upload pending[MOST_UPLOADS];
static size_t pending_count;
static struct gc_upload changed[MOST_UPLOADS];
size_t gc_changed_upload_count;

/* The program's other threads may be writing, which is what this is looking for. */
__attribute__((no_sanitize("address", "thread"))) static uint64_t hash_piece(uint64_t hash, uint64_t address,
									     size_t size)
{
	typedef uint64_t __attribute__((may_alias, aligned(1))) word;
	size_t done = 0;

	for (; done + sizeof(word) <= size; done += sizeof(word))
		hash = gc_hash_word(hash, *(const word *)(address + done));
	for (; done < size; done++)
		hash = gc_hash_word(hash, *(const uint8_t *)(address + done));
	return hash;
}

/* All of a small range. Of a large one, pieces at even distances from its first byte to its last. */
static uint64_t sample_of(struct gc_range range)
{
	uint64_t pieces = gc_min((range.size + PIECE - 1) / PIECE, MOST_PIECES);
	uint64_t size = gc_min(range.size, PIECE);
	uint64_t distance = gc_max((range.size - size) / (MOST_PIECES - 1), PIECE);
	uint64_t hash = hash_piece(0, gc_range_end(range) - size, size);

	/* Each is hashed apart, so that the processor can work on several at once. */
	for (uint64_t i = 0; i + 1 < pieces; i++)
		hash += hash_piece(i + 1, range.start + i * distance, size);
	return hash;
}

static bool is_still_mapped(const struct gc_upload *upload)
{
	if (!upload->is_registered)
		return true;

	GC_KEEP_ERRNO;
	return gc_readable((const void *)upload->source.start, 1) &&
	       gc_readable((const void *)(gc_range_end(upload->source) - 1), 1);
}

static bool compare(const struct gc_upload *upload)
{
	bool differs = is_still_mapped(upload) && sample_of(upload->source) != upload->sample;

	if (differs && gc_changed_upload_count < MOST_UPLOADS) {
		changed[gc_changed_upload_count] = *upload;
		gc_store(gc_changed_upload_count, gc_changed_upload_count + 1);
	}
	return differs;
}

static bool overlap(struct gc_range a, struct gc_range b)
{
	return a.start < gc_range_end(b) && b.start < gc_range_end(a);
}

typedef bool upload_test(const struct gc_upload *upload, const struct gc_upload *other);

GC_INLINE void remove_where(upload_test *goes, const struct gc_upload *other)
{
	size_t kept = 0;

	for (size_t i = 0; i < pending_count; i++)
		if (!goes(&pending[i], other) && kept++ != i)
			pending[kept - 1] = pending[i];
	gc_store(pending_count, kept);
}

static bool is_on_lane_before(const struct gc_upload *upload, const struct gc_upload *other)
{
	return gc_lane_number(upload->stamp) == gc_lane_number(other->stamp) && upload->stamp <= other->stamp;
}

/* An unchanged one stays, unless the next reads the same memory later on the same lane. */
static bool is_changed_or_repeated(const struct gc_upload *upload, const struct gc_upload *next)
{
	if (!overlap(upload->source, next->source))
		return false;
	if (upload->source.start == next->source.start && upload->source.size == next->source.size &&
	    upload->sample == next->sample)
		return is_on_lane_before(upload, next);
	return compare(upload);
}

void gc_upload_began(struct gc_upload upload)
{
	upload.sample = sample_of(upload.source);

	GC_LOCKED(GC_LOCK_ORDER);
	remove_where(is_changed_or_repeated, &upload);
	if (pending_count == MOST_UPLOADS) {
		compare(&pending[0]);
		memmove(pending, pending + 1, (MOST_UPLOADS - 1) * sizeof(pending[0]));
		gc_store(pending_count, MOST_UPLOADS - 1);
	}
	pending[pending_count] = upload;
	gc_store(pending_count, pending_count + 1);
}

static bool is_settled(const struct gc_upload *upload, const struct gc_upload *released)
{
	if (!is_on_lane_before(upload, released))
		return false;
	compare(upload);
	return true;
}

void gc_uploads_settle(gc_stamp stamp)
{
	remove_where(is_settled, &(struct gc_upload){ .stamp = stamp });
}

static bool shares_memory(const struct gc_upload *upload, const struct gc_upload *other)
{
	return overlap(upload->source, other->source);
}

GC_OUT_OF_LINE void gc_uploads_forget(struct gc_range range)
{
	if (!gc_load(pending_count))
		return;

	GC_LOCKED(GC_LOCK_ORDER);
	remove_where(shares_memory, &(struct gc_upload){ .source = range });
}

void gc_uploads_forget_all(void)
{
	gc_uploads_forget((struct gc_range){ 0, UINT64_MAX });
}

bool gc_take_changed_upload(struct gc_upload *upload)
{
	GC_LOCKED(GC_LOCK_ORDER);

	if (!gc_changed_upload_count)
		return false;
	*upload = changed[gc_changed_upload_count - 1];
	gc_store(gc_changed_upload_count, gc_changed_upload_count - 1);
	return true;
}
