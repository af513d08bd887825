// A correct program on NVIDIA's libraries, Thrust, cooperative groups and the rarer parts of the runtime.
#include <cooperative_groups.h>
#include <cublas_v2.h>
#include <cufft.h>
#include <cusolverDn.h>
#include <cusparse.h>
#include <thrust/device_vector.h>
#include <thrust/sequence.h>
#include <thrust/sort.h>

#include <cstdio>
#include <cstdlib>

#define MUST(call) ((call) == 0 ? (void)0 : (std::printf("failed: %s\n", #call), std::exit(1)))

using Floats = thrust::device_vector<float>;
constexpr int N = 64;

template <typename T> static T *raw(thrust::device_vector<T> &vector)
{
	return vector.data().get();
}

static void show(const char *name, const Floats &values)
{
	MUST(cudaDeviceSynchronize());
	std::printf("%s %.4g\n", name, thrust::reduce(values.begin(), values.end()));
}

static void dense(cudaStream_t stream)
{
	Floats ones(N * N, 1), matrix(N * N, 0);
	thrust::device_vector<int> info(1);
	cublasHandle_t blas;
	cusolverDnHandle_t solver;
	float one = 1;
	int room;

	for (int i = 0; i < N; i++)
		matrix[i * N + i] = 1;
	MUST(cublasCreate(&blas));
	MUST(cublasSetStream(blas, stream));
	MUST(cublasSgemm(blas, CUBLAS_OP_N, CUBLAS_OP_T, N, N, N, &one, raw(ones), N, raw(ones), N, &one, raw(matrix),
			 N));
	show("cuBLAS", matrix);
	MUST(cusolverDnCreate(&solver));
	MUST(cusolverDnSpotrf_bufferSize(solver, CUBLAS_FILL_MODE_LOWER, N, raw(matrix), N, &room));

	Floats work(room);
	MUST(cusolverDnSpotrf(solver, CUBLAS_FILL_MODE_LOWER, N, raw(matrix), N, raw(work), room, raw(info)));
	show("cuSOLVER", matrix);
	MUST(cusolverDnDestroy(solver));
	MUST(cublasDestroy(blas));
}

static void transform(cudaStream_t stream)
{
	for (int size : { 256, 1009, 4 * 3 * 5 * 7 }) {
		Floats signal(2 * size, 1);
		cufftHandle plan;

		MUST(cufftPlan1d(&plan, size, CUFFT_C2C, 1));
		MUST(cufftSetStream(plan, stream));
		MUST(cufftExecC2C(plan, (cufftComplex *)raw(signal), (cufftComplex *)raw(signal), CUFFT_FORWARD));
		show("cuFFT", signal);
		MUST(cufftDestroy(plan));
	}
}

static void sparse()
{
	thrust::device_vector<int> indices(N + 1);
	Floats values(N, 2), in(N, 3), out(N);
	cusparseHandle_t handle;
	cusparseSpMatDescr_t matrix;
	cusparseDnVecDescr_t x, y;
	float one = 1, zero = 0;
	size_t room;

	thrust::sequence(indices.begin(), indices.end());
	MUST(cusparseCreate(&handle));
	MUST(cusparseCreateCsr(&matrix, N, N, N, raw(indices), raw(indices), raw(values), CUSPARSE_INDEX_32I,
			       CUSPARSE_INDEX_32I, CUSPARSE_INDEX_BASE_ZERO, CUDA_R_32F));
	MUST(cusparseCreateDnVec(&x, N, raw(in), CUDA_R_32F));
	MUST(cusparseCreateDnVec(&y, N, raw(out), CUDA_R_32F));
	MUST(cusparseSpMV_bufferSize(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
				     CUSPARSE_SPMV_ALG_DEFAULT, &room));

	thrust::device_vector<char> work(room);
	MUST(cusparseSpMV(handle, CUSPARSE_OPERATION_NON_TRANSPOSE, &one, matrix, x, &zero, y, CUDA_R_32F,
			  CUSPARSE_SPMV_ALG_DEFAULT, raw(work)));
	show("cuSPARSE", out);
	MUST(cusparseDestroy(handle));
}

static __global__ void count_together(float *total)
{
	atomicAdd(total, 1);
	cooperative_groups::this_grid().sync();
}

static void cooperate(cudaStream_t stream)
{
	Floats total(1);
	float *argument = raw(total);
	void *arguments[] = { &argument };
	int each, multiprocessors;

	MUST(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&each, count_together, 256, 0));
	MUST(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
	MUST(cudaLaunchCooperativeKernel(count_together, each * multiprocessors, 256, arguments, 0, stream));
	show("cooperative groups", total);
}

static __global__ void count_to_five(float *total, cudaGraphConditionalHandle condition)
{
	cudaGraphSetConditional(condition, ++*total < 5);
}

static void loop_in_graph(cudaStream_t stream)
{
	Floats total(1);
	cudaGraphNodeParams loop = { cudaGraphNodeTypeConditional };
	cudaGraphExec_t executable;
	cudaGraphNode_t node;
	cudaGraph_t graph;

	MUST(cudaGraphCreate(&graph, 0));
	MUST(cudaGraphConditionalHandleCreate(&loop.conditional.handle, graph, 1, cudaGraphCondAssignDefault));
	loop.conditional.type = cudaGraphCondTypeWhile;
	loop.conditional.size = 1;
	MUST(cudaGraphAddNode(&node, graph, nullptr, nullptr, 0, &loop));
	MUST(cudaStreamBeginCaptureToGraph(stream, loop.conditional.phGraph_out[0], nullptr, nullptr, 0,
					   cudaStreamCaptureModeGlobal));
	count_to_five<<<1, 1, 0, stream>>>(raw(total), loop.conditional.handle);
	MUST(cudaStreamEndCapture(stream, nullptr));
	MUST(cudaGraphInstantiate(&executable, graph));
	MUST(cudaGraphDestroy(graph));
	MUST(cudaGraphLaunch(executable, stream));
	show("conditional node", total);
	MUST(cudaGraphExecDestroy(executable));
}

static void sort(cudaStream_t stream)
{
	Floats keys(1 << 20);

	thrust::sequence(keys.rbegin(), keys.rend());
	thrust::sort(thrust::cuda::par.on(stream), keys.begin(), keys.end());
	keys.resize(10);
	show("Thrust", keys);
}

int main()
{
	// The second round is after a reset, where every handle and address comes back.
	for (int round = 0; round < 2; round++) {
		cudaStream_t stream;

		MUST(cudaStreamCreate(&stream));
		dense(stream);
		transform(stream);
		sparse();
		cooperate(stream);
		loop_in_graph(stream);
		sort(stream);
		MUST(cudaDeviceReset());
	}
}
