; On i386 a count takes two instructions, and thunks are called through data.
; RUN: callcap-hook
target triple = "i386-pc-linux-gnu"

; CHECK: @__callcap_thread_v1 = external thread_local(initialexec) global i32
; CHECK-NOT: __callcap_program_thread

; CHECK-LABEL: define void @leaf(
; CHECK: callbr {{.*}}addl {{.*}}adcl
; CHECK: call *4*0({{.*}}@__callcap_thunks_v1
; CHECK: call *4*1({{.*}}@__callcap_thunks_v1
define void @leaf() nounwind {
  ret void
}

!llvm.module.flags = !{!0}
!0 = !{i32 7, !"PIC Level", i32 2}
