# Finds the CUDA headers, and the optional tools that tests use. Sets CUDA_INCLUDE, CUDA_LIB and NVCC.
AC_DEFUN([GC_FIND_CUDA], [
AC_ARG_WITH([cuda], [AS_HELP_STRING([--with-cuda=DIR], [the CUDA toolkit whose headers to wrap])])
AC_ARG_VAR([CUDA_HOME], [the CUDA toolkit, unless --with-cuda is given])
AC_ARG_VAR([NVCC], [the CUDA compiler, for some tests and samples; "no" does without])

gc_try_cuda() {
	for gc_include in "$[]1/include" "$[]1/targets/$host_cpu-linux/include" "$[]1/targets/sbsa-linux/include" "$[]1"; do
		if test -z "$CUDA_INCLUDE" && test -n "$[]1" && test -f "$gc_include/cuda.h"; then
			CUDA_INCLUDE=$(cd "$gc_include" && pwd)
			gc_cuda_root=$[]1
		fi
	done
}

AC_MSG_CHECKING([for the CUDA headers])
AS_IF([test -n "$with_cuda" && test "$with_cuda" != yes], [gc_try_cuda "$with_cuda"], [
	gc_nvcc=$(command -v nvcc) && gc_nvcc=$(readlink -f "$gc_nvcc")
	for gc_root in "$CUDA_HOME" "$CUDA_PATH" "${gc_nvcc%/bin/nvcc}" /usr/local/cuda /opt/cuda "$CONDA_PREFIX" /usr; do
		gc_try_cuda "$gc_root"
	done])
AC_MSG_RESULT([${CUDA_INCLUDE:-no}])

gc_cuda_advice="Only the headers are needed, of CUDA 12.1 or later. Run scripts/setup, or get them with one of
  pip install --target DIR nvidia-cuda-runtime nvidia-cuda-profiler-api  (then --with-cuda=DIR/nvidia/cu13)
  conda install -c conda-forge cuda-cudart-dev cuda-profiler-api"
AS_IF([test -z "$CUDA_INCLUDE"], [AC_MSG_ERROR([cannot find cuda.h${with_cuda:+ under $with_cuda}.
$gc_cuda_advice])])
AS_IF([test ! -f "$CUDA_INCLUDE/cudaProfiler.h"], [AC_MSG_ERROR([$CUDA_INCLUDE lacks cudaProfiler.h.
$gc_cuda_advice])])
gc_cuda_version=$(sed -n 's/^@%:@define CUDA_VERSION //p' "$CUDA_INCLUDE/cuda.h")
AS_IF([test "${gc_cuda_version:-0}" -lt 12010], [AC_MSG_ERROR([$CUDA_INCLUDE is too old ($gc_cuda_version).
$gc_cuda_advice])])

AC_PATH_PROG([NVCC], [nvcc], [no], [$gc_cuda_root/bin:${CUDA_HOME:-/usr/local/cuda}/bin:$PATH:/opt/cuda/bin])
AS_IF([test "$NVCC" != no && test ! -x "$NVCC"], [NVCC=no])
AM_CONDITIONAL([HAVE_NVCC], [test "$NVCC" != no && test "$cross_compiling" != yes])

dnl The runtime that goes with the compiler, which may be older than the headers.
gc_nvcc=$(readlink -f "$NVCC")
CUDA_LIB=${gc_nvcc%/bin/nvcc}/lib64
test -d "$CUDA_LIB" || CUDA_LIB=${gc_nvcc%/bin/nvcc}/lib
AC_SUBST([CUDA_INCLUDE])
AC_SUBST([CUDA_LIB])
])
