# What the first release made of: void old_function(void) { puts("old"); }
	.text
	.file	"old.c"
	.globl	old_function
	.p2align	4, 0x90
	.type	old_function,@function
old_function:
	pushl	%ebx
	pushl	%edi
	pushl	%esi
	subl	$32, %esp
	calll	.L0$pb
.L0$pb:
	popl	%ebx
.Ltmp0:
	addl	$_GLOBAL_OFFSET_TABLE_+(.Ltmp0-.L0$pb), %ebx
	movl	__callcap_thread_v1@GOTNTPOFF(%ebx), %edi
	movl	%gs:(%edi), %eax
	movl	8(%eax), %esi
	cmpl	$4068937467, 2784(%esi)
	jne	.LBB0_3
	movl	2800(%esi), %ecx
	addl	$1, 2792(%esi)
	adcl	$0, 2796(%esi)
	movl	%ecx, 8(%eax)
.LBB0_1:
	movl	%gs:(%edi), %eax
	movl	$4068937217, 24(%eax)
	leal	.L.str@GOTOFF(%ebx), %eax
	movl	%eax, (%esp)
	calll	puts@PLT
	movl	%gs:(%edi), %eax
	movb	$0, 24(%eax)
	cmpl	%eax, 24(%esi)
	jne	.LBB0_4
	movl	%esi, 8(%eax)
.LBB0_2:
	addl	$32, %esp
	popl	%esi
	popl	%edi
	popl	%ebx
	retl
.LBB0_3:
	leal	.L__callcap_descriptor.old_function@GOTOFF(%ebx), %eax
	movl	%eax, 28(%esp)
	movl	__callcap_enter_v1_pointer@GOT(%ebx), %eax
	movl	(%eax), %eax
	leal	16(%esp), %ecx
	calll	*%eax
	movl	%ecx, %esi
	jmp	.LBB0_1
.LBB0_4:
	movl	%esi, 16(%esp)
	leal	.L__callcap_descriptor.old_function@GOTOFF(%ebx), %eax
	movl	%eax, 28(%esp)
	movl	__callcap_exit_v1_pointer@GOT(%ebx), %eax
	movl	(%eax), %eax
	leal	16(%esp), %ecx
	calll	*%eax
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
