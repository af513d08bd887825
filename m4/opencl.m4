# OpenCL needs only Khronos's headers. Sets HAVE_OPENCL, and HAVE_OPENCL_LOADER for the tests.
AC_DEFUN([GC_FIND_OPENCL], [
AC_ARG_WITH([opencl], [AS_HELP_STRING([--without-opencl], [leave out OpenCL, even if its headers are there])])
gc_opencl=no
gc_opencl_loader=no
AS_IF([test "$with_opencl" != no], [
	AC_CHECK_DECL([clCreateBufferWithPropertiesINTEL], [gc_opencl=yes], [], [
		#define CL_TARGET_OPENCL_VERSION 300
		#include <CL/cl_ext.h>])])
AS_IF([test "$gc_opencl" = yes], [AC_CHECK_LIB([OpenCL], [clCloneKernel], [gc_opencl_loader=yes])],
	[test "$with_opencl" = yes], [AC_MSG_ERROR([the OpenCL 3.0 headers are missing; install opencl-c-headers])])
AC_MSG_NOTICE([checks OpenCL programs: $gc_opencl])
AM_CONDITIONAL([HAVE_OPENCL], [test "$gc_opencl" = yes])
AM_CONDITIONAL([HAVE_OPENCL_LOADER], [test "$gc_opencl_loader" = yes])
])
