/*
 * Queries that gpucheck makes of any driver that has them, and a wait that every newer runtime makes, declared even
 * where the headers lack them.
 * As in cudaTypedefs.h, the name of a PFN_ type tells the generators which release added a call.
 */
#pragma once

#include <cuda.h>

#if CUDA_VERSION < 12030
typedef struct CUgraphEdgeData_st CUgraphEdgeData;
CUresult cuStreamGetCaptureInfo_v3(CUstream hStream, CUstreamCaptureStatus *status, cuuint64_t *id, CUgraph *graph,
				   const CUgraphNode **nodes, const CUgraphEdgeData **edges, size_t *count);
CUresult cuFuncGetName(const char **name, CUfunction function);
CUresult cuKernelGetName(const char **name, CUkernel kernel);
typedef void (*PFN_cuStreamGetCaptureInfo_v12030)(void);
typedef void (*PFN_cuFuncGetName_v12030)(void);
typedef void (*PFN_cuKernelGetName_v12030)(void);
#endif

#if CUDA_VERSION < 12040
CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t *offset, size_t *size);
CUresult cuKernelGetParamInfo(CUkernel kernel, size_t index, size_t *offset, size_t *size);
typedef void (*PFN_cuFuncGetParamInfo_v12040)(void);
typedef void (*PFN_cuKernelGetParamInfo_v12040)(void);
#endif

#if CUDA_VERSION < 12050
CUresult cuKernelGetLibrary(CUlibrary *library, CUkernel kernel);
typedef void (*PFN_cuKernelGetLibrary_v12050)(void);
#endif

#if CUDA_VERSION < 12090
CUresult cuLogsCurrent(unsigned *iterator, unsigned flags);
CUresult cuLogsDumpToMemory(unsigned *iterator, char *buffer, size_t *size, unsigned flags);
typedef void (*PFN_cuLogsCurrent_v12090)(void);
typedef void (*PFN_cuLogsDumpToMemory_v12090)(void);
#endif

#if CUDA_VERSION < 13000
CUresult cuCtxSynchronize_v2(CUcontext ctx);
typedef void (*PFN_cuCtxSynchronize_v13000)(void);
#endif
