#include "cuda/rules/host-buffers.h"

#include <inttypes.h>

#include "cuda/callers.h"
#include "cuda/rules/phrases.h"
#include "cuda/state/framework.h"

GC_RULE(host_buffer_race) = {
	.id = "host-buffer-race",
	.severity = GC_WARNING,
	.summary = "the CPU changed pinned memory that an upload might still be reading",
	.explanation =
		"An asynchronous copy reads pinned memory when its stream gets to it, which may be long after the "
		"call. "
		"Up to 1 KiB of the source is sampled when the copy is enqueued, and again when the program first "
		"learns "
		"that the copy is done, or uploads from the same memory. Changes that a download, a kernel or a host "
		"function may have made are not reported, nor are the uploads inside NVIDIA's libraries. No contents "
		"go into the report.",
	.fix = "Wait for an event recorded after the copy before writing to the buffer, or give each copy its own "
	       "buffer.",
	.example = "cudaMemcpyAsync(data, pinned, size, kind, stream); refill(pinned); // too early\n"
		   "cudaStreamSynchronize(stream); refill(pinned);                     // fixed",
};

static void report(struct gc_call *call, const struct gc_upload *upload)
{
	const struct gc_framework *framework = gc_load(gc_framework);
	struct gc_finding *finding = gc_find_at_most(&call->check, &gc_rule_host_buffer_race, gc_history_ceiling());

	if (!finding)
		return;
	gc_say(finding,
	       "the CPU changed the source of a %" PRIu64
	       " B upload before the program knew that the copy was done. It is 0x%" PRIx64 ", ",
	       upload->source.size, upload->source.start);
	gc_relate(finding, upload->stack, "the upload was enqueued here");
	gc_say_place(finding, &(struct gc_place){ .address = upload->source.start,
						  .verdict = GC_ADDRESS_LIVE,
						  .block = gc_block_at(upload->source.start) });
	gc_datum(finding, "address", upload->source.start);
	gc_datum(finding, "size", upload->source.size);
	if (framework)
		gc_advise(finding, "%s", framework->upload_fix);
	gc_submit(finding);
}

void gc_report_changed_uploads(struct gc_call *call)
{
	call->check.describe = NULL;
	call->check.pass = GC_PASS_CONFIRMED;
	for (struct gc_upload upload; gc_take_changed_upload(&upload);)
		if (!gc_made_by_nvidia_library(upload.stack))
			report(call, &upload);
}
