#pragma once

#include "cuda/call.h"
#include "cuda/state/uploads.h"

/* Reports the uploads that state/uploads.h has found changed. */
GC_COLD void gc_report_changed_uploads(struct gc_call *call);
