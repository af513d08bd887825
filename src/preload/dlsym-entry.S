/*
 * dlsym takes the meaning of RTLD_NEXT and RTLD_DEFAULT from its return address, so the hook has to leave that in
 * place: it asks gc_route_dlsym where to go, and jumps there.
 */
	.text
	.globl dlsym
	.type dlsym, %function
	.balign 16
dlsym:
	.cfi_startproc
#if defined(__x86_64__)
	endbr64
	sub $24, %rsp
	.cfi_adjust_cfa_offset 24
	mov %rdi, (%rsp)
	mov %rsi, 8(%rsp)
	call gc_route_dlsym
	mov (%rsp), %rdi
	mov 8(%rsp), %rsi
	add $24, %rsp
	.cfi_adjust_cfa_offset -24
	jmp *%rax
#elif defined(__aarch64__)
	hint 34 /* bti c */
	stp x29, x30, [sp, -32]!
	.cfi_def_cfa_offset 32
	.cfi_offset x29, -32
	.cfi_offset x30, -24
	stp x0, x1, [sp, 16]
	bl gc_route_dlsym
	mov x16, x0
	ldp x0, x1, [sp, 16]
	ldp x29, x30, [sp], 32
	.cfi_def_cfa_offset 0
	.cfi_restore x29
	.cfi_restore x30
	br x16
#else
#error "gpucheck supports x86-64 and aarch64"
#endif
	.cfi_endproc
	.size dlsym, . - dlsym

	.section .note.GNU-stack, "", %progbits
