# What the first release made of: void old_function(void) { puts("old"); }
	.text
	.file	"old.c"
	.globl	old_function
	.p2align	4, 0x90
	.type	old_function,@function
old_function:
	pushq	%rbx
	subq	$16, %rsp
	movq	__callcap_thread_v1@GOTTPOFF(%rip), %rcx
	movq	%fs:(%rcx), %rcx
	movq	8(%rcx), %rbx
	cmpl	$4068937467, 2784(%rbx)
	jne	.LBB0_3
	movq	2800(%rbx), %rax
	incq	2792(%rbx)
	movq	%rax, 8(%rcx)
.LBB0_1:
	movl	$4068937217, 24(%rcx)
	leaq	.L.str(%rip), %rdi
	callq	puts@PLT
	movq	__callcap_thread_v1@GOTTPOFF(%rip), %rax
	movq	%fs:(%rax), %rax
	movb	$0, 24(%rax)
	cmpq	%rax, 24(%rbx)
	jne	.LBB0_4
	movq	%rbx, 8(%rax)
.LBB0_2:
	addq	$16, %rsp
	popq	%rbx
	retq
.LBB0_3:
	leaq	.L__callcap_descriptor.old_function(%rip), %r11
	callq	*__callcap_enter_v1@GOTPCREL(%rip)
	movq	%rax, %rcx
	movq	%r11, %rbx
	movq	%r10, 8(%rsp)
	jmp	.LBB0_1
.LBB0_4:
	movq	8(%rsp), %r10
	leaq	.L__callcap_descriptor.old_function(%rip), %rsi
	movq	%rbx, %rdi
	callq	*__callcap_exit_v1@GOTPCREL(%rip)
	jmp	.LBB0_2
.Lfunc_end0:
	.size	old_function, .Lfunc_end0-old_function
	.type	.L.str,@object
	.section	.rodata.str1.1,"aMS",@progbits,1
.L.str:
	.asciz	"old"
	.size	.L.str, 4
	.type	.L__callcap_descriptor.old_function,@object
	.section	.rodata,"a",@progbits
	.p2align	3, 0x0
.L__callcap_descriptor.old_function:
	.asciz	"\373\016\207\362WHc\262\000\000\000\000\001\000\001\023old_function\000/source/ol.c\000\000puts\000"
	.size	.L__callcap_descriptor.old_function, 49
	.section	".note.GNU-stack","",@progbits
