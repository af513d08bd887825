/* Random programs against a slow, obvious model, in which each operation has the set of all those before it. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "harness/gpu.h"

enum { PROGRAMS = 400, STEPS = 60, STREAMS = 6, BLOCKING_STREAMS = 4, EVENTS = 3, BLOCKS = 3 };

/* Bit i stands for step i. Stream 0 is the legacy one. */
typedef uint64_t steps;

static struct model {
	steps host;
	steps stream[STREAMS];
	steps event[EVENTS];
	steps allocation[BLOCKS];
	steps uses[BLOCKS];
} model;

static CUstream streams[STREAMS];
static CUevent events[EVENTS];
static CUdeviceptr blocks[BLOCKS];
static long expected;

/* What precedes the stream's next operation. */
static steps before(int stream)
{
	steps all = model.stream[stream] | model.host;

	for (int other = 0; other < BLOCKING_STREAMS && stream < BLOCKING_STREAMS; other++)
		if (stream == 0 || other == 0)
			all |= model.stream[other];
	return all;
}

static void enqueue(int stream, steps step)
{
	model.stream[stream] = before(stream) | step;
}

static void touch_memory(int stream, int block, steps step)
{
	if (!blocks[block]) {
		blocks[block] = allocate_on(streams[stream], 1000);
		model.allocation[block] = step;
		model.uses[block] = 0;
	} else if (random() % 3) {
		expected += !(before(stream) & model.allocation[block]);
		use_on(streams[stream], blocks[block]);
		model.uses[block] |= step;
	} else {
		expected += ((model.allocation[block] | model.uses[block]) & ~before(stream)) != 0;
		OK(cuMemFreeAsync(blocks[block], streams[stream]));
		blocks[block] = 0;
	}
	enqueue(stream, step);
}

static void take_step(steps step)
{
	int stream = (int)(random() % STREAMS);
	int event = (int)(random() % EVENTS);
	long choice = random() % 20;

	if (choice < 8) {
		touch_memory(stream, (int)(random() % BLOCKS), step);
	} else if (choice < 12) {
		OK(cuEventRecord(events[event], streams[stream]));
		enqueue(stream, step);
		model.event[event] = model.stream[stream];
	} else if (choice < 16) {
		OK(cuStreamWaitEvent(streams[stream], events[event], 0));
		enqueue(stream, step | model.event[event]);
	} else if (choice < 18) {
		use_on(streams[stream], 0);
		enqueue(stream, step);
	} else if (choice < 19) {
		OK(cuEventSynchronize(events[event]));
		model.host |= model.event[event];
	} else {
		OK(cuStreamSynchronize(streams[stream]));
		model.host |= before(stream);
	}
}

static void run_program(void)
{
	model = (struct model){ 0 };
	for (int step = 0; step < STEPS; step++)
		take_step((steps)1 << step);
	OK(cuCtxSynchronize());
	for (int i = 0; i < BLOCKS; i++) {
		OK(cuMemFree(blocks[i]));
		blocks[i] = 0;
	}
}

static void counts_agree(const struct outcome *outcome)
{
	long wanted = strtol(outcome->output, NULL, 10);
	long reported = 0;

	for (size_t i = 0; i < json_object_array_length(outcome->findings); i++) {
		json_object *finding = json_object_array_get_idx(outcome->findings, i);

		CHECK(strcmp(text_at(finding, "/rule"), "unordered-stream-access") == 0);
		reported += number_at(finding, "/count");
	}
	if (wanted < PROGRAMS || reported != wanted)
		fail_at(__FILE__, __LINE__, "%ld findings, but the model has %ld", reported, wanted);
}

TEST(findings_match_the_model, .environment = { "GPUCHECK_RULES=unordered-stream-access=note" }, .verify = counts_agree,
     .simulated_only = true)
{
	use_gpu(0);
	for (int i = 1; i < STREAMS; i++)
		streams[i] = new_stream(i < BLOCKING_STREAMS ? 0 : CU_STREAM_NON_BLOCKING);
	for (int i = 0; i < EVENTS; i++)
		events[i] = new_event();
	for (unsigned seed = 1; seed <= PROGRAMS; seed++) {
		srandom(seed);
		run_program();
	}
	printf("%ld\n", expected);
}
