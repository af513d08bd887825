#include "cuda/rules/failure.h"

#include "base/lock.h"
#include "base/memory.h"
#include "cuda/driver-log.h"
#include "cuda/rules/capture.h"
#include "cuda/rules/launch-rules.h"
#include "launch/common-rules.h"

static void note_driver_error(struct gc_call *call)
{
	struct gc_finding *finding = gc_find(&call->check, &gc_rule_driver_error);

	if (!finding)
		return;
	gc_say(finding, "%s failed with %s", call->check.api, gc_result_name(call->result));

	GC_AUTOFREE char *quote = gc_driver_log_about(call->check.api, call->result);
	if (quote)
		gc_say(finding, "; the driver says: %s", quote);
	gc_datum(finding, "result", call->result);
	gc_submit(finding);
}

bool gc_is_refusal(CUresult result)
{
	return result != CUDA_ERROR_DEINITIALIZED && result != CUDA_ERROR_NOT_INITIALIZED &&
	       result != CUDA_ERROR_NOT_PERMITTED && !gc_is_fault(result) &&
	       result != CUDA_ERROR_STREAM_CAPTURE_INVALIDATED;
}

void gc_check_failure(struct gc_call *call)
{
	CUresult result = call->result;

	if (result == CUDA_ERROR_NOT_READY || result == CUDA_ERROR_DEINITIALIZED || !gc_this_thread)
		return;
	call->check.pass = GC_PASS_CONFIRMED;
	if (gc_is_fault(result))
		gc_report_fault(call, result, false);
	else if (!gc_check_capture_failure(call) && !call->check.explained && !gc_check_forked_child(call) &&
		 !gc_check_host_callback(call) && !call->api->probe && !gc_check_current_context(call))
		note_driver_error(call);
	call->check.explained = true;
}

CUresult gc_plain_call_failed(enum gc_api_id id, CUresult result, uintptr_t caller)
{
	struct gc_call call;

	if (!gc_this_thread || gc_locks_held)
		return result;
	gc_call_init(&call, &gc_apis[id], gc_this_thread, caller);
	call.result = result;
	gc_check_failure(&call);
	gc_call_suspend(&call);
	return result;
}
